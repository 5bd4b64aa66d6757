"""The rule for silence.

A score only orders cards: the best of a bad lot still comes first. A card's *fit* is on one scale for every request
and every size of library, and a skill whose fit is under 1 is not served.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from skillx.search.encoders import Floats
from skillx.search.keywords import FIELDS
from skillx.search.matching import Likeness

# An experience is so short that one shared word takes it to 1.
ENOUGH = {"skill": 1.0, "experience": 1.6}


class Scale(NamedTuple):
    """What each sign of a fit counts for. Near matches raise them all, so each way of matching has its own scale."""

    overlap: float
    purpose: float
    pairs: float
    head_vector: float = 0.0
    whole_vector: float = 0.0


KEYWORDS = Scale(5.3, 3.7, 0.45)
STATIC = Scale(3.6, 1.1, 0.52, 0.45)
TRANSFORMER = Scale(0.8, 0.65, 0.0, 0.38, 1.1)
LONE_WORD = 0.5  # With no model to back it, one shared word that is not in the card's name is mostly chance.


def fit_of(signals: Mapping[str, Floats], like: Likeness, weights: Floats, sizes: Sequence[int], near: bool) -> Floats:
    """`weights` are the request's terms', `sizes` the cards' numbers of terms; `near` is whether near matches count."""
    total = weights.sum()
    # Like a cosine of two sets of words: a long card has some of any request's words by chance.
    overlap = signals["request covered"] * np.sqrt(total / np.maximum(sizes, 1))
    # One more term in the denominator, since a request of a word or two is covered by chance too.
    purpose = like.head @ weights / (total + 1)
    vectors = [signals.get(f"vector of {field}", np.zeros(len(sizes), np.float32)) for field in FIELDS]
    signs = np.array([overlap, purpose, signals["word pairs"], *vectors])
    lone_word = (like.words <= 1) & (signals["name covered"] == 0) & (len(weights) > 1)
    by_keywords = np.dot(KEYWORDS, signs) * np.where(lone_word, LONE_WORD, 1)
    # A card or a request that the model cannot read has a vector of zeros, and goes by keywords.
    fits = np.where(vectors[0] == 0, by_keywords, np.dot(STATIC if near else TRANSFORMER, signs))
    return np.asarray(fits * (total > 0), np.float32)
