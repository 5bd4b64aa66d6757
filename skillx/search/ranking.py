"""How cards are ordered for a request: keywords and vectors over all of them, then a closer look at the best few.

The weights were fitted on five public sets, rounded, and checked by leaving each set out in turn.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skillx.evidence.confidence import UNPROVEN, Standings
from skillx.search.corpus import Corpus
from skillx.search.encoders import Encoder, Floats, Ints, StaticEncoder
from skillx.search.fit import STATIC, TRANSFORMER, fit_of
from skillx.search.keywords import FIELDS, counts_in
from skillx.search.matching import does_action, likeness, name_coverage, rarity, shared_pairs
from skillx.search.query import Query
from skillx.search.results import Hit

WEIGHTS = {
    "keywords in head": 0.1,
    "keywords in whole": 0.2,
    "vector of head": 0.08,
    "vector of whole": 0.225,
    "request covered": 0.45,
    "name covered": 0.25,
    "word pairs": 0.3,
    "action": 0.03,
    # Enough to order cards that match about alike. Neither counts towards a card's fit.
    "confidence": 0.15,
    "track record": 0.04,
}
TRANSFORMER_GAIN = 2.4  # Its vectors are that much more telling than static ones.
SHORTLIST = 10  # The right card is among the first ten of the first pass about 19 times in 20.
MAX_SUCCESSES = 50  # A job that is often done is more often meant, but past this a favourite would drown the rest.
K1, B = 1.2, 0.75  # BM25's usual constants.


class FirstPass(NamedTuple):
    signals: dict[str, Floats]
    """Each with a value for every row."""
    order: NDArray[np.intp]
    """The rows of one kind's cards, the most promising first."""
    rarities: Floats
    """Of each term of the query, among those cards."""


def first_pass(corpus: Corpus, query: Query, among: NDArray[np.bool_], encoder: Encoder | None) -> FirstPass:
    """Score every card of one kind. The other kind has no say in what is rare or what is long."""
    signals: dict[str, Floats] = {}
    terms, holding, weights = corpus.postings(query.terms, among)
    for field, counts in counts_in(weights).items():
        has = counts > 0
        scores = _bm25(query, terms[has], holding[has], counts[has], corpus.lengths[field], among)
        signals[f"keywords in {field}"] = scores / (scores.max() or 1)
    if encoder and query.vector is not None:
        gain = 1 if isinstance(encoder, StaticEncoder) else TRANSFORMER_GAIN
        cosines = zip(FIELDS, encoder.spans.texts.place(corpus.cosines(query.vector)), strict=True)
        signals |= {f"vector of {field}": gain * values for field, values in cosines}
    rows = np.flatnonzero(among)
    order = rows[np.argsort(-sum(WEIGHTS[name] * values[rows] for name, values in signals.items()), kind="stable")]
    return FirstPass(signals, order, rarity(np.bincount(terms, minlength=len(query.terms)), len(rows)))


def rerank(
    corpus: Corpus, query: Query, first: FirstPass, rows: Sequence[int], encoder: Encoder | None, standings: Standings
) -> list[Hit]:
    """Compare the request with a few cards word by word. Returns them as hits, the best first."""
    cards = [corpus.detail(row) for row in rows]
    records = [standings.of(card.brief) for card in cards]
    static = encoder if isinstance(encoder, StaticEncoder) and query.vector is not None else None
    like = likeness(query, cards, static)
    weights = query.weights * first.rarities
    signals = {name: values[rows] for name, values in first.signals.items()}
    signals |= {
        "request covered": like.whole @ (weights * like.salience) / (weights @ like.salience or 1),
        "name covered": name_coverage(query, cards, static),
        "action": does_action(query, cards),
        "word pairs": shared_pairs(query, cards),
        "confidence": np.array([record.confidence - UNPROVEN for record in records], np.float32),
        "track record": np.log1p([min(record.successes, MAX_SUCCESSES) for record in records], dtype=np.float32),
    }
    fits = fit_of(query, cards, signals, like, weights, STATIC if static else TRANSFORMER)
    added = (np.array(list(signals.values())).T * [WEIGHTS[name] for name in signals]).tolist()
    hits = [
        Hit(
            card.brief,
            score=sum(parts),
            fit=fit,
            signals=dict(zip(signals, parts, strict=True)),
            matched=tuple(word for word, value in zip(query.words, values, strict=True) if value >= 1),
        )
        for card, parts, fit, values in zip(cards, added, fits.tolist(), like.whole.tolist(), strict=True)
    ]
    return sorted(hits, key=lambda hit: (-round(hit.score, 5), hit.card.status != "live", hit.card.path))


def _bm25(query: Query, terms: Ints, rows: Ints, counts: Ints, lengths: Floats, among: NDArray[np.bool_]) -> Floats:
    """Each card's score, from one field's postings."""
    holders, cards = np.bincount(terms, minlength=len(query.terms)), np.count_nonzero(among)
    idf = np.log1p((cards - holders + 0.5) / (holders + 0.5))
    saturation = counts / (counts + K1 * (1 - B + B * lengths[rows] / (lengths[among].sum() / cards or 1)))
    return np.bincount(rows, (query.weights * idf)[terms] * saturation, minlength=len(among)).astype(np.float32)
