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
# Writing and finding a term is most of Whoosh's cost, so one posting holds a term's counts in both fields, as the two
# digits of its weight in this base. A weight is exact up to the square of it.
BASE = 4096

Terms = Mapping[str, Sequence[str]]
"""One card's terms in each field. The whole includes the head."""
Postings = Callable[[str], NDArray[np.int32]]
"""From a term to two arrays: the rows of the cards that have it, and its weight in each."""


def counts_in(weights: NDArray[np.int32]) -> dict[str, NDArray[np.int32]]:
    """How often a term is in each field."""
    return dict(zip(FIELDS, np.divmod(weights, BASE), strict=True))


def write_index(folder: Path, cards: Sequence[Terms]) -> None:
    """Whoosh is handed finished postings, which takes half as long as having it split and sort the terms again."""
    postings = (
        ("text", encoded, row, weight, b"")
        for encoded, pairs in sorted((term.encode(), pairs) for term, pairs in _inverted(cards).items())
        for row, weight in zip(pairs[::2], pairs[1::2], strict=True)
    )
    with _importing_whoosh():
        from whoosh import fields, index
        from whoosh.codec.whoosh3 import W3Codec

        # A term's postings are always read whole, so they are one plain block. A compound file is copied to be opened.
        codec = W3Codec(blocklimit=len(cards), compression=0)
        writer = index.create_in(folder, fields.Schema(text=fields.KEYWORD())).writer(codec=codec, compound=False)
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
    def postings(term: str) -> NDArray[np.int32]:
        with suppress(TermNotFound):
            # The matcher's public methods give one posting a call; its block is several times faster to read.
            matcher = reader.postings("text", term)
            matcher._read_ids()
            matcher._read_weights()
            return np.array([matcher._ids, matcher._weights], np.int32)
        return np.empty((2, 0), np.int32)

    return postings


def in_memory(cards: Sequence[Terms]) -> Postings:
    """The same postings, for cards that are not to be stored."""
    pairs = _inverted(cards)
    return lru_cache(CACHED_POSTINGS)(lambda term: np.array(pairs.get(term, ()), np.int32).reshape(-1, 2).T)


def _inverted(cards: Sequence[Terms]) -> dict[str, list[int]]:
    pairs: dict[str, list[int]] = defaultdict(list)
    for row, terms in enumerate(cards):
        head = Counter(terms["head"][: BASE - 1])
        for term, count in Counter(terms["whole"]).items():
            pairs[term] += (row, head.get(term, 0) * BASE + min(count, BASE - 1))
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
