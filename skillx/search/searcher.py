"""Search over a library: the index is brought up to date, cards are ranked, and those that may not be served drop out."""

from collections.abc import Collection, Iterable

import numpy as np

from skillx.cards.library import Library
from skillx.cards.model import Card
from skillx.errors import SkillXError
from skillx.evidence.confidence import Standings, standings
from skillx.evidence.phrasings import phrasings
from skillx.search import models, ranking, segment, symptoms
from skillx.search.corpus import Corpus
from skillx.search.documents import document_of
from skillx.search.eligibility import bar
from skillx.search.encoders import Encoder
from skillx.search.index import Index
from skillx.search.results import Brief, Hit, Options, Remedy, Results

ANY = Options()


class Searcher:
    def __init__(self, library: Library, *, download: bool = True, patient: bool = True) -> None:
        self.library = library
        self.notices: list[str] = []
        self.behind = 0
        self._most = None if patient else 16
        self._encoder: Encoder | None = None
        try:
            self._encoder = models.load(models.chosen(library).name, download=download)
        except SkillXError as error:
            self.notices.append(f"{error}, so search uses keywords alone. Try again, or choose another: skillx model")
        self._index: Index | None = Index(library, self._encoder)
        self._corpus = Corpus([], [])
        self._standings: Standings = Standings()

    @classmethod
    def over(cls, cards: Iterable[Card], library: Library) -> "Searcher":
        searcher = cls(library)
        documents = [document_of(card) for card in cards if card.status != "archived"]
        segments = [segment.build(documents, searcher._encoder, None)] if documents else []
        searcher._index, searcher._corpus = None, Corpus(segments, [document.brief.path for document in documents])
        return searcher

    def refresh(self) -> None:
        if self._index:
            self.behind = self._index.refresh(phrasings(self.library), self._most)
            self._corpus, self._standings = self._index.corpus, standings(self.library)

    def rank(self, query: str, options: Options = ANY) -> list[Hit]:
        self.refresh()
        if not self._corpus.paths:
            return []
        scores = ranking.scores(self._corpus, self._encoder, query)
        rows = [int(row) for row in np.argsort(-scores)[:50] if scores[row] > 0]
        hits = [ranking.hit_of(self._corpus, row, float(scores[row])) for row in rows]
        hits = [hit for hit in hits if not self._bar(hit.card, options)]
        return [
            h for kind in ("experience", "skill") for h in [h for h in hits if h.card.kind == kind][: options.limit]
        ]

    def search(self, query: str, options: Options = ANY) -> Results:
        return Results([hit for hit in self.rank(query, options) if hit.fit > 0.25], [])

    def errors(self, text: str, options: Options = ANY) -> list[Remedy]:
        self.refresh()
        lines = symptoms.lines_of(text)
        cards = self._corpus.briefs(self._corpus.has_pitfalls)
        return [
            Remedy(card, pitfall.tool, pitfall.symptom, pitfall.fix)
            for card in cards
            if not self._bar(card, options)
            for pitfall in card.pitfalls
            if symptoms.shown_at(pitfall.symptom, lines) is not None
        ][: options.limit]

    def starting_with(self, signatures: Collection[str], options: Options = ANY) -> list[Hit]:
        self.refresh()
        cards = (self._corpus.detail(row).brief for row, path in enumerate(self._corpus.paths) if path)
        firsts = ((card, next((step.tool for step in card.steps if step.tool), "")) for card in cards)
        return [Hit(card) for card, tool in firsts if tool in signatures and not self._bar(card, options)]

    def _bar(self, card: Brief, options: Options) -> str:
        return bar(card, options, self._corpus, self._standings)
