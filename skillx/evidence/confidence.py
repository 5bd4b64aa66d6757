"""How far each card can be trusted, by the ledger."""

from collections import defaultdict

from msgspec import Struct

from skillx.cards.library import Library
from skillx.evidence.learned import Support
from skillx.evidence.ledger import Ledger
from skillx.evidence.runs import Ingested


class Standing(Struct, frozen=True):
    """A card's record. The default is that of a card with no history, which is served."""

    seen: int = 0
    successes: int = 0
    failures: int = 0
    confidence: float = 0.5
    withheld: str = ""
    """Why the card is no longer served; empty while it is."""


def weigh(ledger: Ledger) -> dict[str, Standing]:
    """The standing of each card that has a history, by its id."""
    verdicts: dict[str, list[bool | None]] = defaultdict(list)
    for support in ledger.of(Support):
        run = ledger.get(Ingested, support.run)
        verdict = run.outcome == "success" if run and run.verified else None
        verdicts[support.card].append(verdict if support.held is None else support.held)
    counts = {card: (len(all_), all_.count(True), all_.count(False)) for card, all_ in verdicts.items()}
    return {card: Standing(seen, won, lost, (won + 1) / (won + lost + 2)) for card, (seen, won, lost) in counts.items()}


def standings(library: Library) -> dict[str, Standing]:
    """`weigh` for a library as it is on disk."""
    return weigh(Ledger.read(library))
