"""The Whoosh index. Whoosh stores the postings; scoring them with numpy is several times faster than its searcher."""

import sys
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from types import ModuleType

import numpy as np
from numpy.typing import NDArray

FIELDS = ("head", "whole")
CACHED_POSTINGS = 4096

Terms = Mapping[str, Sequence[str]]
"""One card's terms in each field."""
Postings = Callable[[str, str], NDArray[np.int32]]
"""From a field and a term to the pairs of a card's row and how often it has the term."""


def write_index(folder: Path, cards: Sequence[Terms]) -> None:
    """Whoosh is handed finished postings, which takes half as long as having it split and sort the terms again."""
    postings = (
        (field, term.encode(), row, count, b"")
        for (field, term), pairs in sorted(_inverted(cards).items())
        for row, count in zip(pairs[::2], pairs[1::2], strict=True)
    )
    with _importing_whoosh():
        from whoosh import fields, index

        schema = fields.Schema(**{field: fields.KEYWORD() for field in FIELDS})
        writer = index.create_in(folder, schema).writer(compound=False)  # A compound file is copied to be opened.
        for _ in cards:
            writer.add_document()
        writer.write_postings(None, postings, 0, None)
        writer.commit()


def open_index(folder: Path) -> Postings:
    with _importing_whoosh():
        from whoosh.filedb.filestore import FileStorage
        from whoosh.index import EmptyIndexError
        from whoosh.reading import TermNotFound

        try:
            reader = FileStorage(str(folder), readonly=True).open_index().reader()
        except EmptyIndexError as error:  # Another process is removing a segment that it has superseded.
            raise FileNotFoundError(folder) from error

    @lru_cache(CACHED_POSTINGS)
    def postings(field: str, term: str) -> NDArray[np.int32]:
        rows: list[int] = []
        counts: list[float] = []
        with suppress(TermNotFound):
            # The matcher's public methods give one posting a call; its blocks are several times faster to read.
            matcher = reader.postings(field, term)
            while matcher.is_active():
                matcher._read_ids()
                matcher._read_weights()
                rows += matcher._ids
                counts += matcher._weights
                matcher._next_block()
        return np.array([rows, counts], np.int32).T

    return postings


def in_memory(cards: Sequence[Terms]) -> Postings:
    """The same postings, for cards that are not to be stored."""
    pairs = _inverted(cards)
    return lru_cache(CACHED_POSTINGS)(lambda *key: np.array(pairs.get(key, ()), np.int32).reshape(-1, 2))


def _inverted(cards: Sequence[Terms]) -> dict[tuple[str, str], list[int]]:
    pairs: dict[tuple[str, str], list[int]] = defaultdict(list)
    for row, terms in enumerate(cards):
        for field in FIELDS:
            for term, count in Counter(terms[field]).items():
                pairs[field, term] += (row, count)
    return pairs


@contextmanager
def _importing_whoosh() -> Iterator[None]:
    """Whoosh warns as it is compiled, and spends two thirds of its import on `urlretrieve`, which it never calls."""
    stand_in = ModuleType("urllib.request")
    stand_in.urlretrieve = None  # type: ignore[attr-defined]
    sys.modules.setdefault(stand_in.__name__, stand_in)
    with warnings.catch_warnings(action="ignore"):
        try:
            import whoosh.compat  # noqa: F401
        finally:
            if sys.modules[stand_in.__name__] is stand_in:
                del sys.modules[stand_in.__name__]
        yield
