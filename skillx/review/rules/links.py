"""Rules on the files that a card depends on."""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from skillx.review.finding import Flaw
from skillx.review.subject import Subject

LINK = r"\]\( *(?:<[^<>\n]*>|[^\s()]*(?:\([^\s()]*\)[^\s()]*)*)(?: +\"[^\"\n]*\")? *\)|(?m:^\[[^\]^\n]+\]: +\.{0,2}[\w./-]+\.\w+$)"
# An address, a place on a site, or a placeholder: none of them names a file in the repository.
NOT_A_FILE = r"^(?:[a-zA-Z][\w+.-]*:|[/~#]|www\.)|[{}<>$*\[]|\.\.\.|^[^./]*$|(?:^|/)path/to/"


def broken_link(subject: Subject) -> Iterator[Flaw]:
    """A link to a file must lead to one.

    An agent that follows a dead link wastes a call, and goes on without what the file said. Links inside code, web
    addresses and placeholders such as `{file}` are not checked.
    """
    folder, seen = posixpath.dirname(subject.card.path), set()
    for hit in subject.find(LINK):
        written = re.sub(r'^\]\( *|^\[.*\]: +|(?: +"[^"]*")? *\)$', "", hit.text)
        target = unquote(re.split(r"[#?]", re.sub(r"^<(.*)>$", r"\1", written))[0])
        if target in seen or re.search(NOT_A_FILE, target) or subject.in_code(hit):
            continue
        seen.add(target)
        if not subject.scope.exists(posixpath.normpath(posixpath.join(folder, target))):
            message = f"The link to {subject.excerpt(target)} leads to no file."
            yield Flaw(hit.line, message, "Add the file, or correct the path: it is relative to the card.", target)
