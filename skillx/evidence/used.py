"""The ledger's events about how cards were used, and what was decided about them."""

from typing import Literal

from skillx.evidence.event import Event

Action = Literal["create", "promote", "archive", "supersede", "withdraw", "rollback", "merge"]


class Decision(Event, frozen=True, kw_only=True, tag="decision"):
    """One version of a card changed its status."""

    card: str
    revision: str
    action: Action
    by: Literal["person", "evidence"]
    day: str = ""
    reason: str = ""
    into: str = ""
    """For a merge, the card that takes over this one's evidence."""

    @property
    def key(self) -> tuple[str, ...]:
        return (self.card, self.revision, self.action)


UsedEvent = Decision
