"""How cards are ordered for a request: keywords and vectors over all of them, then a closer look at the best few."""

import numpy as np

from skillx.search.analysis import terms
from skillx.search.corpus import Corpus
from skillx.search.encoders import Encoder, Floats
from skillx.search.results import Hit

K1, B = 1.2, 0.75


def scores(corpus: Corpus, encoder: Encoder | None, query: str) -> Floats:
    total = np.zeros(len(corpus.paths), np.float32)
    for field, weight in (("head", 0.2), ("whole", 0.3)):
        lengths, score = corpus.lengths[field], np.zeros_like(total)
        for term in dict.fromkeys(terms(query)):
            rows, counts = corpus.postings(field, term)
            rarity = np.log(1 + (corpus.current.sum() - len(rows) + 0.5) / (len(rows) + 0.5))
            score[rows] += rarity * counts / (counts + K1 * (1 - B + B * lengths[rows] / (lengths.mean() or 1)))
        total += weight * score / (score.max() or 1)
    if encoder:
        total += 0.6 * corpus.cosines(encoder.encode([query])[0]).sum(axis=0)
    return total


def hit_of(corpus: Corpus, row: int, score: float) -> Hit:
    return Hit(corpus.detail(row).brief, score, score)
