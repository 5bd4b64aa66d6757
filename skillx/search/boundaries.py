"""Whether a request crosses one of a card's boundaries."""

import re
from collections.abc import Iterator
from functools import lru_cache

from skillx.search.analysis import terms
from skillx.search.request import Request, sentences
from skillx.search.segment import Detail

# Such a boundary names where the card does hold, so its words are no reason to withhold it.
INVERTED = r"(?i)\b(?:only|unless|outside|except|other than)\b|仅|只|除非|以外"
# The words that open a boundary, up to what it is about.
OPENING = (
    r"(?i)^.*?(?:\bnot (?:\w+ ){0,3}?for\b|\b(?:not|n't|never) (?:use|trigger|apply|invoke|cover|handle|support)\b"
    r"(?: it| this skill)?|out of scope|不适用于?|不适合|用于|不负责)[\s:：]*"
)
# What follows these explains the boundary, or points to another card.
EXPLANATION = r"(?i)[:：;；(（—–。]|\. | - |->|→|\b(?:which|where|because|since|see|instead|use)\b|请?[改使]用|参?见"
ALTERNATIVES = r"(?i)[,，、/]|\b(?:or|and|such as)\b|[或和]"
QUALIFIER = r"(?i)\b(?:with|that|whose|by)\b"
CLAUSES = r"(?i)\b(?:and|also|then|plus)\b|然后|另外|并且"
CROSSING = 0.5  # More than this share of the words that set a boundary apart from the card's own purpose.


def crossed(request: Request, card: Detail) -> str:
    """The boundary that the request crosses; empty if none."""
    own = frozenset(card.head_wording.split())
    for boundary in card.brief.boundaries:
        if cases := [case for case in (case - own for case in _cases(boundary)) if case]:
            # Beside a pointer to the neighbouring job, a request may well ask for both jobs.
            asked = _own_clause(request, own) if "`" in boundary else set(terms(request.ask))
            if any(len(case & asked) > CROSSING * len(case) for case in cases):
                return boundary
    return ""


@lru_cache(maxsize=4096)
def _cases(boundary: str) -> tuple[frozenset[str], ...]:
    """The terms of each case that a boundary rules out: "Scans, or forms to fill in" has two."""
    subject = re.split(EXPLANATION, re.sub(OPENING, "", boundary), maxsplit=1)[0]
    return () if re.search(INVERTED, subject) or not re.match(OPENING, boundary) else tuple(_split(subject))


def _split(subject: str) -> Iterator[frozenset[str]]:
    for case in re.split(ALTERNATIVES, subject):
        yield frozenset(terms(case))


def _own_clause(request: Request, own: frozenset[str]) -> set[str]:
    """The terms of the clause that is most about the card."""
    clauses = [set(terms(clause)) for sentence in sentences(request.ask) for clause in re.split(CLAUSES, sentence)]
    return max(clauses, key=lambda clause: len(clause & own), default=set())
