"""Which known requests go to another card after a change. No text diff shows this."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from skillx.cards.library import Library
from skillx.cards.model import Card
from skillx.evidence.phrasings import phrasings
from skillx.review.changes import transitions


class Rerouted(Struct, frozen=True):
    request: str
    before: str | None
    """The name of the skill that it got; `None` if it got none."""
    after: str | None


def rerouted(
    library: Library, before: Sequence[Card], after: Sequence[Card], requests: Iterable[str] = ()
) -> tuple[list[Rerouted], int, list[str]]:
    """The requests whose best live skill has changed, how many were tried, and the search's notices.

    Known are the old cards' "When to use" lines (else their descriptions), and this user's confirmed requests.
    """
    from skillx.search.results import Options
    from skillx.search.searcher import Searcher

    confirmed, known = phrasings(library), list(requests)
    old, new = ([card for card in side if card.kind == "skill" and card.status == "live"] for side in (before, after))
    for card in old:
        known += [line.text.strip("\"“”'") for line in card.lines("when_to_use")] or [card.purpose]
        known += confirmed.of(card)
    if not (known := list(filter(None, dict.fromkeys(known)))) or [c.text for c in old] == [c.text for c in new]:
        return [], len(known), []
    renamed = {one.old.path: one.new.path for one in transitions(old, new) if one.old and one.new}
    searchers, found = (Searcher.over(old, library), Searcher.over(new, library)), []
    for request in known:
        was, now = (next((hit.card for hit in one.search(request, Options(limit=1)).hits), None) for one in searchers)
        if (was and renamed.get(was.path, was.path)) != (now and now.path):
            found.append(Rerouted(request, was.name if was else None, now.name if now else None))
    return found, len(known), searchers[1].notices
