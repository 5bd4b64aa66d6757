"""The signals that compare a request with a few cards word by word."""

from collections.abc import Sequence
from math import log, sqrt
from typing import NamedTuple

import numpy as np

from skillx.search.analysis import stem, terms
from skillx.search.encoders import Floats, StaticEncoder, unit
from skillx.search.query import Query
from skillx.search.segment import Detail

UNRELATED = 0.25  # The cosine that a word reaches with some word of any card.
SYNONYM = 0.8
NEARLY = 0.9  # What a synonym counts for, against the word itself.
IMAGINED_CARDS = 20  # Added to a library's size, so that in one of three cards a shared word is not yet a common one.


class Likeness(NamedTuple):
    """For each card and each term of the request: 1 if the card has it, else how near its nearest word comes."""

    whole: Floats
    head: Floats
    """The same for the head and the phrasings alone."""
    salience: Floats
    """The model's weight for each term, which is higher for rarer words."""
    words: Floats
    """For each card, how many of the request's words it has. A Chinese word is three terms: two characters, a pair."""


def rarity(holders: Floats, cards: int) -> Floats:
    """1 for what one card has or none, falling as more have it: unlike IDF, on one scale for any library."""
    return np.asarray(1 - np.log(np.maximum(holders, 1)) / log(cards + IMAGINED_CARDS), np.float32)


def likeness(query: Query, cards: Sequence[Detail], model: StaticEncoder | None) -> Likeness:
    spaced = [f" {term} " for term in query.terms]
    whole = _occur(spaced, [card.wording for card in cards])
    head = _occur(spaced, [card.head_wording for card in cards])
    shared = (whole @ np.array([3 if term.isascii() or len(term) > 2 else 1 for term in query.terms], np.float32)) / 3
    if model is None or not spaced:
        return Likeness(whole, head, np.ones(len(spaced), np.float32), shared)
    vectors = np.array([model.word(word) for word in query.words])
    # The cards share many tokens, and reading a token's row is most of the cost.
    tokens, places = np.unique(np.frombuffer(b"".join(card.tokens for card in cards), np.uint32), return_inverse=True)
    near = _nearness(model.directions.take(tokens, axis=0), unit(vectors)).T[:, places]
    start = 0
    for at, card in enumerate(cards):
        own = near[:, start : start + len(card.tokens) // 4]
        whole[at] = np.maximum(whole[at], own.max(axis=1, initial=0))
        head[at] = np.maximum(head[at], own[:, : card.head_tokens].max(axis=1, initial=0))
        start += own.shape[1]
    return Likeness(whole, head, np.linalg.norm(vectors, axis=1), shared)


def name_coverage(query: Query, cards: Sequence[Detail], model: StaticEncoder | None) -> Floats:
    """How much of each card's name the request says. Words that the names share count for less."""
    names = [card.name_words for card in cards]
    vocabulary = sorted(set().union(*names))
    said = np.array([stem(word) in query.terms for word in vocabulary], np.float32)
    if model and vocabulary and query.words:
        asked, named = (unit(np.array([model.word(word) for word in some])) for some in (query.words, vocabulary))
        said = np.maximum(said, _nearness(asked, named).max(axis=0))
    has = np.array([[word in name for word in vocabulary] for name in names], np.float32)
    weights = has * rarity(has.sum(axis=0), len(cards))
    return np.asarray(weights @ said / np.maximum(weights.sum(axis=1), 1e-6))


def shared_pairs(query: Query, cards: Sequence[Detail]) -> Floats:
    """Neighbouring words of the request that are neighbours in the card too, less those that many of the cards have."""
    has = _occur(query.pairs, [card.wording for card in cards])
    telling = 1 - np.log(np.maximum(has.sum(axis=0), 1)) / log(max(len(cards), 10) + 1)
    return np.asarray(has @ telling / sqrt(len(query.pairs) or 1))


def does_action(query: Query, cards: Sequence[Detail]) -> Floats:
    """Whether the request's verb is in each card's name or purpose."""
    action = terms(query.request.action)[:1]
    return np.array([not card.bounds.own.isdisjoint(action) for card in cards], np.float32)


def _occur(parts: Sequence[str], texts: Sequence[str]) -> Floats:
    return np.array([[part in text for part in parts] for text in texts], np.float32)


def _nearness(some: Floats, others: Floats) -> Floats:
    """For each pair of unit vectors, their cosine on a scale from unrelated to synonym."""
    cosines = np.vecdot(some[:, None], others)  # `@` would wake BLAS's threads: slow on a busy machine.
    return np.asarray(np.clip((cosines - UNRELATED) / (SYNONYM - UNRELATED), 0, NEARLY))
