"""What all events in the ledger have in common."""

from msgspec import Struct


class Event(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="event"):
    """One fact. Of the events of a kind that have the same `key`, only the highest in `rank` counts.

    An event holds ids, signatures, masked templates and numbers: never a request or a raw value.
    """

    edition: int = 0
    """Raised by the ledger each time that a fact is recorded differently, so that the later word wins."""

    @property
    def key(self) -> tuple[str, ...]:
        raise NotImplementedError

    @property
    def rank(self) -> tuple[int, ...]:
        return (self.edition,)
