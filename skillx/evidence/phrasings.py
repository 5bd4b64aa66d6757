"""The requests for which each card was the right one. Search indexes them; they stay outside the repository."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from skillx.cards.library import Library
from skillx.evidence.used import Version

MAX_PHRASINGS = 30  # For each card: on held-out requests, ten find it clearly less often.
MAX_LENGTH = 300


class Phrasings(msgspec.Struct, frozen=True):
    requests: dict[str, tuple[str, ...]] = {}
    """By card id, oldest first."""
    owners: dict[str, str] = {}
    """The id of each revision that was taught, for a card that has been renamed since."""

    def of(self, card: Version) -> tuple[str, ...]:
        return self.requests.get(card.id) or self.requests.get(self.owners.get(card.revision, ""), ())


def phrasings(library: Library) -> Phrasings:
    with suppress(OSError, ValueError):
        return msgspec.json.decode(phrasings_path(library).read_bytes(), type=Phrasings)
    return Phrasings()


def phrasings_path(library: Library) -> Path:
    return library.state / "phrasings.json"


def teach(library: Library, lessons: Iterable[tuple[Version, Iterable[str]]]) -> None:
    """Add requests, already masked and with their values replaced. The newest stay. Call it inside `recording`."""
    known = phrasings(library)
    requests, owners = dict(known.requests), dict(known.owners)
    for card, new in lessons:
        texts = [*(requests.get(card.id) or known.of(card)), *(" ".join(text.split())[:MAX_LENGTH] for text in new)]
        if distinct := {text.lower(): text for text in texts if text}:
            requests[card.id], owners[card.revision] = tuple(distinct.values())[-MAX_PHRASINGS:], card.id
    _save(library, known, requests, owners)


def unteach(library: Library, texts: Iterable[str]) -> None:
    """Take requests back from every card, as when their runs are forgotten."""
    known, gone = phrasings(library), {" ".join(text.split())[:MAX_LENGTH].lower() for text in texts}
    requests = {card: tuple(text for text in old if text.lower() not in gone) for card, old in known.requests.items()}
    _save(library, known, requests, known.owners)


def _save(library: Library, old: Phrasings, requests: Mapping[str, tuple[str, ...]], owners: Mapping[str, str]) -> None:
    from skillx.cards.writer import replace_file

    if (new := Phrasings(dict(requests), dict(owners))) != old:
        replace_file(phrasings_path(library), msgspec.json.encode(new))
