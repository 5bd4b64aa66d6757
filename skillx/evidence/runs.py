"""The ledger's events about runs."""

from skillx.evidence.event import Event
from skillx.traces.model import Outcome


class Ingested(Event, frozen=True, kw_only=True, tag="run"):
    """A run was ingested. A longer copy or a later verdict supersedes it."""

    run: str
    conversation: str
    size: int
    day: str = ""
    """YYYY-MM-DD, if the trace says."""
    project: str = ""
    environment: str = ""
    outcome: Outcome = "unknown"
    verified: bool = False
    calls: int = 0
    failed_calls: int = 0
    retries: int = 0
    tokens: int | None = None
    seconds: float | None = None

    @property
    def key(self) -> tuple[str, ...]:
        return (self.run,)

    @property
    def rank(self) -> tuple[int, ...]:
        return (self.size, self.edition)


class Forgotten(Event, frozen=True, kw_only=True, tag="forgotten"):
    """A run was erased. Its events no longer count, also where a merge brings them back."""

    run: str

    @property
    def key(self) -> tuple[str, ...]:
        return (self.run,)


RunEvent = Ingested | Forgotten
