"""What every call of a runnable skill gives back."""

from typing import Any, Literal

from msgspec import Struct

from skillx.errors import SkillXError

Status = Literal["success", "failed", "timeout", "denied", "needs_confirmation"]


class Result(Struct, frozen=True):
    status: Status
    data: Any = None
    error: str | None = None
    """What went wrong and what to do about it, in words for a model."""
    latency_ms: int = 0


class RefusedError(SkillXError):
    """A call ends before its skill starts."""

    def __init__(self, message: str, status: Status = "failed") -> None:
        super().__init__(message)
        self.status = status
