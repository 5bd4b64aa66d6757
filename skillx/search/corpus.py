"""The indexed cards as one table, whichever segments hold them. A card is known by its row."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, chain, count

import numpy as np
from numpy.typing import NDArray

from skillx.cards.layout import CANDIDATE, LIVE, beside, place_of
from skillx.search.encoders import Floats
from skillx.search.keywords import FIELDS
from skillx.search.results import Brief
from skillx.search.segment import Detail, Segment

CACHED_DETAILS = 2048


class Corpus:
    def __init__(self, segments: Sequence[Segment], paths: Sequence[str]) -> None:
        """`paths` has each row's file, or "" where the card has since changed or gone."""
        self.segments, self.paths = segments, paths
        self._starts = list(accumulate(map(len, segments), initial=0))
        self.has_pitfalls = np.fromiter(chain.from_iterable(s.columns.has_pitfalls for s in segments), bool)
        self.current = np.fromiter(map(bool, paths), bool, len(paths))
        self.is_skill = np.fromiter(chain.from_iterable(segment.columns.is_skill for segment in segments), bool)
        self.lengths = {
            field: np.fromiter(chain.from_iterable(segment.columns.lengths[at] for segment in segments), np.float32)
            for at, field in enumerate(FIELDS)
        }
        self.detail = lru_cache(CACHED_DETAILS)(self._detail)

    def postings(self, field: str, term: str) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """The rows of the current cards that have a term, and how often each has it."""
        parts = [
            segment.postings(field, term) + np.array([start, 0], np.int32)
            for segment, start in zip(self.segments, self._starts, strict=False)
        ]
        pairs = np.concatenate(parts)
        pairs = pairs[self.current[pairs[:, 0]]]
        return pairs[:, 0], pairs[:, 1]

    def cosines(self, vector: Floats) -> Floats:
        """For each field, every card's cosine with a unit vector."""
        return np.concatenate([segment.vectors @ vector for segment in self.segments], axis=1)

    def versions(self, card: Brief) -> list[Brief]:
        """The card, and the live version or the candidate that shares its folder."""
        place = place_of(card.path)
        paths = [] if place.single else [beside(card.path, name) for name in (LIVE, CANDIDATE)]
        others = (self._rows.get(path.lower()) for path in paths if path.lower() != card.path.lower())
        return [card, *(self.detail(row).brief for row in others if row is not None)]

    @cached_property
    def _rows(self) -> dict[str, int]:
        return dict(zip(map(str.lower, self.paths), count()))

    def briefs(self, chosen: NDArray[np.bool_]) -> Iterator[Brief]:
        return (self.detail(int(row)).brief for row in np.flatnonzero(chosen & self.current))

    def _detail(self, row: int) -> Detail:
        at = bisect_right(self._starts, row) - 1
        return self.segments[at].detail(row - self._starts[at])
