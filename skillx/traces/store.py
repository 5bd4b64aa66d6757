"""This user's masked runs, outside the repository, and a note of which runs each file held."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from skillx.errors import SkillXError
from skillx.traces.model import Run

BUSY_SECONDS = 60
SCHEMA = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS runs (id TEXT PRIMARY KEY, size INTEGER, format TEXT, title TEXT, body BLOB);
CREATE TABLE IF NOT EXISTS files (key TEXT PRIMARY KEY, note BLOB);
"""
UNLESS_SHORTER = """
INSERT INTO runs VALUES (?, ?, ?, ?, ?) ON CONFLICT (id)
DO UPDATE SET size = excluded.size, title = excluded.title, body = excluded.body WHERE excluded.size >= size
"""
_decoder = msgspec.json.Decoder(Run)


class Heading(msgspec.Struct, frozen=True):
    """What a list of runs shows, without the cost of loading them."""

    size: int
    format: str
    title: str

    @classmethod
    def of(cls, run: Run) -> "Heading":
        return cls(run.size, run.format, run.title)


class Store:
    """Reading it creates nothing. It does not say what has been ingested: only the ledger does."""

    def __init__(self, state: Path) -> None:
        self.path = state / "runs.sqlite"

    def ids(self) -> set[str]:
        with self._open() as database:
            return {run for (run,) in database.execute("SELECT id FROM runs")}

    def get(self, ids: Iterable[str]) -> list[Run]:
        """The runs with these ids, less any that are not here."""
        return [_decoder.decode(body) for _, body in self._select("runs", "id", "body", ids)]

    def headings(self, ids: Iterable[str]) -> dict[str, Heading]:
        return {run: Heading(*rest) for run, *rest in self._select("runs", "id", "size, format, title", ids)}

    def notes(self, keys: Iterable[str]) -> dict[str, bytes]:
        return dict(self._select("files", "key", "note", keys))

    def put(self, runs: Iterable[Run], notes: Mapping[str, bytes] | None = None) -> None:
        rows = ((run.id, run.size, run.format, run.title, msgspec.json.encode(run)) for run in runs)
        with self._open(create=True) as database:
            database.executemany(UNLESS_SHORTER, rows)
            database.executemany("INSERT OR REPLACE INTO files VALUES (?, ?)", (notes or {}).items())

    def delete(self, ids: Iterable[str]) -> None:
        """Erase runs, and overwrite the bytes that held them."""
        with self._open() as database:
            database.executemany("DELETE FROM runs WHERE id = ?", [(run,) for run in ids])

    def _select(self, table: str, key: str, columns: str, values: Iterable[str]) -> list[Any]:
        query = f"SELECT {key}, {columns} FROM {table} WHERE {key} = ?"
        with self._open() as database:
            return [row for value in values for row in database.execute(query, (value,))]

    @contextmanager
    def _open(self, *, create: bool = False) -> Iterator[sqlite3.Connection]:
        if create:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            place = self.path if create or self.path.exists() else ":memory:"
            with closing(sqlite3.connect(place, timeout=BUSY_SECONDS)) as database, database:
                database.executescript(SCHEMA)
                yield database
        except sqlite3.OperationalError as error:
            raise SkillXError(f"{self.path}: {error}. Nothing was changed.") from error
        except sqlite3.DatabaseError as error:
            raise SkillXError(f"{self.path}: {error}. Delete it, and ingest the traces again.") from error
