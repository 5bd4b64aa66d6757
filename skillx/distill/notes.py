"""What distillation needs of each run, worked out once and kept in the user's cache."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from skillx import __version__
from skillx.distill.jobs import Job, Part, is_check, parts_of
from skillx.distill.moves import Move, moves_of, user_turns
from skillx.distill.phrasings import Scrubber, phrasings_of
from skillx.distill.pitfalls.incidents import Incidents, incidents_of
from skillx.errors import SkillXError
from skillx.traces.model import Run

MAX_TURNS = 30


class Gist(Struct, frozen=True, array_like=True):
    """The little that is read of every run, each time."""

    run: str
    parts: tuple[Part, ...]
    incidents: Incidents
    time: str = ""
    claim: bool = False
    """Whether the agent itself typed the calls and their results, so that nothing in it proves anything."""


class Notes(Struct, frozen=True, array_like=True):
    """The rest, which is read only for the runs behind a card that is being drafted."""

    moves: tuple[Move, ...] = ()
    request: str = ""
    """The user's first turn, with its particular values replaced."""
    phrasings: dict[str, tuple[str, ...]] = {}
    """By the id of a job, the sentences that may have asked for it."""

    @property
    def texts(self) -> list[str]:
        return [self.request, *(text for texts in self.phrasings.values() for text in texts)]


def take_notes(run: Run) -> tuple[Gist, Notes]:
    moves = moves_of(run)
    gist = Gist(run.id, parts_of(run, moves), incidents_of(run), run.time, run.is_claim)
    if not gist.parts:
        return gist, Notes(moves if run.outcome == "failure" else ())
    scrubber = Scrubber(run)
    turns = [list(scrubber.sentences(turn)) for turn in user_turns(run)[:MAX_TURNS]]
    jobs, in_shell = [part.job for part in gist.parts], any(move.command for move in moves)
    phrasings = {}
    for number, part in enumerate(gist.parts):
        before = turns[: next(move.turn for move in moves if is_anchor(part.job, move))]
        alone = len(gist.parts) == 1 if in_shell else number == 0 or len(turns) == 1
        said = phrasings_of(part.job, jobs, before, opening=alone)
        # What a chat came to in the end was led to by its request, if nothing else asked for it.
        led_to = part.ends and not (said or in_shell)
        phrasings[part.job.id] = phrasings_of(part.job, jobs, before, opening=True) if led_to else said
    return gist, Notes(moves, " ".join(turns[0]), phrasings)


def is_anchor(job: Job, move: Move) -> bool:
    return is_check(move) if job.sort == "checks" else move.name == job.anchor


class Notebook:
    """The notes of a library's runs."""

    _gists = msgspec.msgpack.Decoder(Gist)
    _notes = msgspec.msgpack.Decoder(Notes)

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def add(self, runs: Iterable[Run]) -> list[str]:
        """Take notes of some runs, one at a time, and return their ids."""
        added = []
        for run in runs:
            gist, notes = map(msgspec.msgpack.encode, take_notes(run))
            self._database.execute("REPLACE INTO gists VALUES (?, ?)", (run.id, gist))
            self._database.execute("REPLACE INTO notes VALUES (?, ?)", (run.id, notes))
            added.append(run.id)
        return added

    def remove(self, runs: Iterable[str]) -> None:
        rows = [(run,) for run in runs]
        self._database.executemany("DELETE FROM gists WHERE run = ?", rows)
        self._database.executemany("DELETE FROM notes WHERE run = ?", rows)

    def ids(self) -> set[str]:
        return {run for (run,) in self._database.execute("SELECT run FROM gists")}

    def gists(self) -> list[Gist]:
        return [self._gists.decode(gist) for (gist,) in self._database.execute("SELECT gist FROM gists")]

    def notes(self, run: str) -> Notes:
        (notes,) = self._database.execute("SELECT notes FROM notes WHERE run = ?", (run,)).fetchone()
        return self._notes.decode(notes)


@contextmanager
def notebook(cache: Path, *, keep: bool = True) -> Iterator[Notebook]:
    """Open the notes in a cache folder. Unless `keep`, what is added is dropped again, and no file is made."""
    path = cache / f"notes-{__version__}.sqlite"
    if keep:
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        for stale in set(cache.glob("notes-*.sqlite")) - {path}:
            stale.unlink()
    try:
        with closing(sqlite3.connect(path if keep or path.exists() else "")) as database:
            database.executescript(
                "PRAGMA secure_delete = ON;"
                "CREATE TABLE IF NOT EXISTS gists (run TEXT PRIMARY KEY, gist BLOB);"
                "CREATE TABLE IF NOT EXISTS notes (run TEXT PRIMARY KEY, notes BLOB);"
            )
            yield Notebook(database)
            if keep:
                database.commit()
    except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
        raise SkillXError(f"{path}: cannot use this cache ({error}). Delete it, and it will be rebuilt.") from error
