"""One small reader for each format. `recognises` is asked about records until one says yes; `read` then gets them."""

from collections.abc import Iterable, Iterator
from typing import Protocol

from skillx.traces.formats import (
    atif,
    chat,
    claude_code,
    codex,
    gemini_cli,
    hermes,
    langfuse,
    langsmith,
    native,
    opencode,
    otel,
    pi,
    swe_agent,
)
from skillx.traces.transcript import Transcript
from skillx.traces.values import Json


class Reader(Protocol):
    def recognises(self, record: Json) -> bool: ...

    def read(self, records: Iterable[Json]) -> Iterator[Transcript]: ...


# The loosest shapes come last.
READERS: tuple[Reader, ...] = (
    *(claude_code, codex, gemini_cli, pi, opencode, atif, swe_agent, hermes),
    *(langfuse, langsmith, otel, native, chat),
)
WHOLE_RUNS: tuple[Reader, ...] = (atif, swe_agent, hermes, native, chat)
