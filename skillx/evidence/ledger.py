"""The ledger: immutable JSON Lines files, named by their content and read as one set of events.

So branches merge with no conflict, and an event counts once however many files hold it. Events that must not touch
the working tree yet wait, in the same form, in the user's own folder.
"""

import gzip
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar, cast

import msgspec

from skillx.cards.library import Library
from skillx.cards.writer import Change, locked, replace_file, writing
from skillx.errors import SkillXError
from skillx.evidence.confidence import standings
from skillx.evidence.event import Event
from skillx.evidence.folder import FOLDER, PACKED, PLAIN, Listing, files_in, list_ledger, waiting_folder
from skillx.evidence.learned import LearnedEvent
from skillx.evidence.runs import Forgotten, RunEvent
from skillx.evidence.serving import daily_counts
from skillx.evidence.used import UsedEvent
from skillx.keys import key_of

FORMAT = 1
EVENTS_PER_FILE = 50_000  # Some megabytes: far under what git hosts refuse.
MAX_FILE_BYTES = 100_000_000
# Less than this is left loose, where a pull request shows it.
COMPACT_FILES, COMPACT_BYTES = 20, 100_000
MAX_LOOSE_FILES = 200  # Every search lists them, and so many take it a millisecond.

E = TypeVar("E", bound=Event)
_decoder = msgspec.json.Decoder(RunEvent | LearnedEvent | UsedEvent)


class _Header(msgspec.Struct):
    format: int


class Ledger:
    """The events of one library."""

    _last: "Ledger | None" = None
    """Files never change, so a process that reads a ledger again decodes only the new ones."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self._events: dict[type[Event], dict[tuple[str, ...], Event]] = defaultdict(dict)
        self.files: Listing = {}
        """The files that it was read from."""
        self.recorded: list[Event] = []
        """The events added since it was read."""
        for event in events:
            self._keep(event)

    @classmethod
    def read(cls, library: Library) -> "Ledger":
        while True:
            files, last = list_ledger(library), cls._last
            ledger = last._copy() if last and last.files.items() <= files.items() else cls()
            try:
                for path in files.keys() - ledger.files.keys():
                    for event in read_file(Path(path)):
                        ledger._keep(event)
            except FileNotFoundError:
                continue  # A writer has just moved these events into another file.
            ledger.files = files
            cls._last = ledger
            return ledger._copy()

    def of(self, kind: type[E]) -> list[E]:
        """The events of one kind that count, in the order of their keys."""
        return sorted(self.unordered(kind), key=lambda event: event.key)

    def unordered(self, kind: type[E]) -> list[E]:
        """Like `of`, for sums: sorting a million events costs more than adding them up."""
        events = cast(list[E], list(self._events[kind].values()))
        if kind is Forgotten or not (gone := {key[0] for key in self._events[Forgotten]}):
            return events
        return [event for event in events if getattr(event, "run", None) not in gone]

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

    def _copy(self) -> "Ledger":
        copy = Ledger()
        copy.files = self.files
        copy._events.update((kind, events.copy()) for kind, events in self._events.items())
        return copy


@contextmanager
def recording(
    library: Library, *, dry_run: bool = False, quietly: bool = False, compact: bool = False
) -> Iterator[tuple[Change, Ledger]]:
    """Change cards and record events as one whole.

    With `quietly`, the events wait outside the repository unless a card changes too. With `compact`, loose files are
    packed now and not only once there are many. A packed file is never written again, so branches still merge.
    """
    if dry_run:
        yield Change(library), Ledger.read(library)
        return
    with locked(library):
        with writing(library) as change:
            ledger = Ledger.read(library)
            yield change, ledger
            if quietly and not change.files:
                hold(library, ledger.recorded)
                waiting = {}
            else:
                _share(change, ledger, waiting := files_in(waiting_folder(library)), compact)
        _remove(waiting)
    standings(library)  # The writer pays for weighing the ledger, so that the next search does not.


def hold(library: Library, events: Iterable[Event]) -> None:
    """Record events outside the repository; the next command that writes to the library takes them in."""
    folder = waiting_folder(library)
    for name, content in as_files(events):
        replace_file(folder / name, content)
    if len(files_in(folder)) >= MAX_LOOSE_FILES:
        with locked(library):
            waiting = files_in(folder)
            for name, content in as_files(_events_in(waiting)):
                replace_file(folder / name, content)
                waiting.pop(str(folder / name), None)
            _remove(waiting)


def ledger_files(library: Library) -> list[Path]:
    """The waiting files, then the shared ones."""
    return [Path(path) for path in list_ledger(library)]


def read_file(path: Path) -> list[Event]:
    try:
        with gzip.open(path) if path.name.endswith(PACKED) else path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise SkillXError(f"{path}: larger than the limit of {MAX_FILE_BYTES:,} bytes for a ledger file.")
        header, _, lines = content.removeprefix(b"\xef\xbb\xbf").partition(b"\n")
        if (version := msgspec.json.decode(header, type=_Header).format) > FORMAT:
            raise SkillXError(f"{path}: written in ledger format {version}, by a newer SkillX. Upgrade SkillX.")
        return _decoder.decode_lines(lines)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise SkillXError(f"{path}: the ledger file is damaged ({error}). Restore it with git.") from error


def as_files(events: Iterable[Event], *, packed: bool = False, indent: int = 0) -> Iterator[tuple[str, bytes]]:
    """The names and contents of the files that hold these events."""
    lines = sorted({b" " * indent + msgspec.json.encode(event) for event in events})
    for start in range(0, len(lines), EVENTS_PER_FILE):
        content = b"\n".join([msgspec.json.encode(_Header(FORMAT)), *lines[start : start + EVENTS_PER_FILE], b""])
        content = gzip.compress(content, compresslevel=6, mtime=0) if packed else content
        yield key_of(content) + (PACKED if packed else PLAIN), content


def _share(change: Change, ledger: Ledger, waiting: Listing, compact: bool) -> None:
    """Put the new and the waiting events into the library."""
    shared = files_in(change.library.file(FOLDER))
    loose: Listing = {}
    if ledger.recorded or change.files or compact:
        for count in daily_counts(change.library):
            ledger.record(count)
        loose = {path: size for path, size in shared.items() if path.endswith(PLAIN)}
        worth_it = len(loose) >= COMPACT_FILES or sum(loose.values()) >= COMPACT_BYTES
        loose = loose if (compact and worth_it) or len(loose) >= MAX_LOOSE_FILES else {}
    events = Ledger([*ledger.recorded, *_events_in(waiting | loose)]).all()
    for path in loose:
        change.put(f"{FOLDER}/{Path(path).name}", None)
    # Git guesses renames from 64-byte pieces of lines. It would take a new file for one that compaction removed, which
    # is a conflict if the other branch removed that too. So after each compaction the lines start in another column.
    indent = 0 if loose else 4 * (sum(path.endswith(PACKED) for path in shared) % 8)
    kept = (event for event in events if not _is_forgotten(ledger, event))
    for name, content in as_files(kept, packed=bool(loose), indent=indent):
        change.put(f"{FOLDER}/{name}", content)


def _events_in(files: Listing) -> Iterator[Event]:
    return (event for path in files for event in read_file(Path(path)))


def _remove(files: Listing) -> None:
    for path in files:
        Path(path).unlink(missing_ok=True)


def _is_forgotten(ledger: Ledger, event: Event) -> bool:
    return not isinstance(event, Forgotten) and ledger.get(Forgotten, getattr(event, "run", "")) is not None
