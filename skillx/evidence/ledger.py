"""The ledger: immutable JSON Lines files, named by their content and read as one set of events.

So branches merge with no conflict, and an event counts once however many files hold it. Events that must not touch
the working tree yet wait, in the same form, in the user's own folder.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar, cast

import msgspec

from skillx.cards.library import Library
from skillx.cards.writer import Change, replace_file, writing
from skillx.errors import SkillXError
from skillx.evidence.event import Event
from skillx.evidence.learned import LearnedEvent
from skillx.evidence.runs import Forgotten, RunEvent
from skillx.evidence.used import UsedEvent
from skillx.keys import key_of

FOLDER = ".skillx/ledger"
FORMAT = 1
EVENTS_PER_FILE = 50_000  # Some megabytes: far under what git hosts refuse.
MAX_FILE_BYTES = 100_000_000

E = TypeVar("E", bound=Event)
_decoder = msgspec.json.Decoder(RunEvent | LearnedEvent | UsedEvent)


class _Header(msgspec.Struct):
    format: int


class Ledger:
    """The events of one library."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self._events: dict[type[Event], dict[tuple[str, ...], Event]] = defaultdict(dict)
        self.recorded: list[Event] = []
        """The events added since it was read."""
        for event in events:
            self._keep(event)

    @classmethod
    def read(cls, library: Library) -> "Ledger":
        while True:
            try:
                return cls(event for path in ledger_files(library) for event in read_file(path))
            except FileNotFoundError:
                continue  # A writer has just moved these events into another file.

    def of(self, kind: type[E]) -> list[E]:
        """The events of one kind that count, in the order of their keys."""
        gone = {key[0] for key in self._events[Forgotten]} if kind is not Forgotten else set()
        events = self._events[kind]
        return [cast(E, events[key]) for key in sorted(events) if getattr(events[key], "run", None) not in gone]

    def get(self, kind: type[E], *key: str) -> E | None:
        return cast(E | None, self._events[kind].get(key))

    def record(self, event: Event) -> bool:
        """Add an event, and say whether it was news."""
        if (old := self.get(type(event), *event.key)) is not None:
            if msgspec.structs.replace(event, edition=old.edition) == old:
                return False
            event = msgspec.structs.replace(event, edition=old.edition + 1)
        if news := self._keep(event):
            self.recorded.append(event)
        return news

    def all(self) -> list[Event]:
        return [event for kind in list(self._events) for event in self.of(kind)]

    def _keep(self, event: Event) -> bool:
        events, key = self._events[type(event)], event.key
        old = events.get(key)
        # Between equal ranks the bytes decide, so that the order of reading does not.
        wins = old is None or (event.rank, msgspec.json.encode(event)) > (old.rank, msgspec.json.encode(old))
        if wins:
            events[key] = event
        return wins


@contextmanager
def recording(library: Library, *, dry_run: bool = False, quietly: bool = False) -> Iterator[tuple[Change, Ledger]]:
    """Change cards and record events as one whole.

    With `quietly`, the events wait outside the repository unless a card changes too.
    """
    with writing(library, dry_run=dry_run) as change:
        ledger = Ledger.read(library)
        yield change, ledger
        if quietly and not change.files:
            if not dry_run:
                hold(library, ledger.recorded)
            return
        waiting = _files_in(library.state / "ledger")
        events = Ledger([*ledger.recorded, *(event for path in waiting for event in read_file(path))]).all()
        for name, content in as_files(event for event in events if not _is_forgotten(ledger, event)):
            change.put(f"{FOLDER}/{name}", content)
    for path in waiting if not dry_run else ():
        path.unlink(missing_ok=True)


def hold(library: Library, events: Iterable[Event]) -> None:
    """Record events outside the repository; the next command that writes to the library takes them in."""
    for name, content in as_files(events):
        replace_file(library.state / "ledger" / name, content)


def ledger_files(library: Library) -> list[Path]:
    """The waiting files, then the shared ones. Their names alone say whether the ledger has changed."""
    return _files_in(library.state / "ledger") + _files_in(library.file(FOLDER))


def read_file(path: Path) -> list[Event]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise SkillXError(f"{path}: larger than the limit of {MAX_FILE_BYTES:,} bytes for a ledger file.")
    header, _, lines = path.read_bytes().removeprefix(b"\xef\xbb\xbf").partition(b"\n")
    try:
        if (version := msgspec.json.decode(header, type=_Header).format) > FORMAT:
            raise SkillXError(f"{path}: written in ledger format {version}, by a newer SkillX. Upgrade SkillX.")
        return _decoder.decode_lines(lines)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise SkillXError(f"{path}: the ledger file is damaged ({error}). Restore it with git.") from error


def as_files(events: Iterable[Event]) -> Iterator[tuple[str, bytes]]:
    """The names and contents of the files that hold these events."""
    lines = sorted(set(map(msgspec.json.encode, events)))
    for start in range(0, len(lines), EVENTS_PER_FILE):
        content = b"\n".join([msgspec.json.encode(_Header(FORMAT)), *lines[start : start + EVENTS_PER_FILE], b""])
        yield f"{key_of(content)}.jsonl", content


def _is_forgotten(ledger: Ledger, event: Event) -> bool:
    return not isinstance(event, Forgotten) and ledger.get(Forgotten, getattr(event, "run", "")) is not None


def _files_in(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            names = [e.name for e in entries if e.name.endswith(".jsonl") and e.is_file(follow_symlinks=False)]
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [folder / name for name in sorted(names)]
