"""A person's word that a card goes live, or goes."""

from collections.abc import Sequence
from datetime import UTC, datetime

from skillx.cards.editing import add_lines, replace_line
from skillx.cards.layout import place_of
from skillx.cards.library import Library
from skillx.cards.model import Card, Line, Section
from skillx.cards.status import make_archived, make_live
from skillx.errors import SkillXError
from skillx.evidence.ledger import recording
from skillx.evidence.used import Decision

FLAGS = {"a boundary": "--not-for TEXT", "a failure case": "--failure-case TEXT"}


def today() -> str:
    return datetime.now(UTC).date().isoformat()


def promote(
    library: Library, name: str, *, not_for: Sequence[str] = (), failure_case: str = "", dry_run: bool = False
) -> Card:
    """Make a candidate or an archived card live, on a person's word, after filling its gaps."""
    with recording(library, dry_run=dry_run) as (change, ledger):
        contents = library.read()
        draft = contents.named(name, prefer="candidate")
        card = _fill(_fill(draft, "not_for", not_for), "failure_case", [failure_case] if failure_case else [])
        if card.status == "live" and card.text == draft.text:
            raise SkillXError(f"{card.name} is live already, and has no candidate.")
        if card.lacks:
            flags = " ".join(FLAGS[gap] for gap in card.lacks if gap in FLAGS)
            cure = f", or run: skillx promote {name} {flags}" if flags else "."
            raise SkillXError(f"{card.name} lacks {' and '.join(card.lacks)}. Edit {library.root / card.path}{cure}")
        change.edit(draft, card.text)
        if card.status != "live":
            home = place_of(card.path).home
            live = [old for old in contents.cards if old.status == "live" and place_of(old.path).home == home]
            card = make_live(change, card, live[0] if live else None)
        ledger.record(Decision(card=card.id, revision=card.revision, action="promote", by="person", day=today()))
    return card


def archive(library: Library, name: str, *, reason: str = "", dry_run: bool = False) -> Card:
    """Stop serving a card, on a person's word."""
    with recording(library, dry_run=dry_run) as (change, ledger):
        card = library.read().named(name)
        if card.status == "archived":
            raise SkillXError(f"{card.name} is archived already. Bring it back with: skillx promote {name}")
        ledger.record(
            Decision(card=card.id, revision=card.revision, action="archive", by="person", day=today(), reason=reason)
        )
        return make_archived(change, card)


def _fill(card: Card, section: Section, texts: Sequence[str]) -> Card:
    """Add a person's lines to a section, in the place of any "TODO"."""
    for line in reversed(card.sections.get(section, ()) if texts else ()):
        if line.is_filler and line.end:
            card = replace_line(card, line, None)
    return add_lines(card, section, [Line(text) for text in texts])
