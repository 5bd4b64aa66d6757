"""From ranked cards to the few that are served, with a reason for each that is not."""

from collections.abc import Collection, Sequence

from skillx.cards.model import Kind
from skillx.search.fit import ENOUGH
from skillx.search.results import Excluded, Hit, Results

MARGIN = 0.5  # A card with under this share of the best one's score only shares some words with the request.
WORTH_MENTIONING = 0.4


def select(ranked: Sequence[Hit], limit: int, served: Collection[str] = ()) -> Results:
    """Choose among one kind's hits, best first. `served` names the skills whose experiences come along with them."""
    results = Results([], [])
    for hit in ranked:
        linked = any(name in served for name in hit.card.skill_refs)
        reason = "" if linked else _shortfall(hit, ranked[0])
        if reason := reason or ("is past the limit" if len(results.hits) >= limit else ""):
            results.excluded.extend([Excluded(hit.card, reason)] if hit.fit >= WORTH_MENTIONING else [])
        else:
            results.hits.append(hit)
    return results


def _shortfall(hit: Hit, best: Hit) -> str:
    enough = ENOUGH[hit.card.kind]
    if hit.fit < enough:
        return f"fits too loosely ({hit.fit:.2f}; it takes {enough:g})"
    if best.fit < enough:
        return f"ranks under {best.card.name}, which fits too loosely"
    return f"is far behind {best.card.name}" if hit.score < MARGIN * best.score else ""


def served(ranked: Results, limit: int) -> Results:
    skills = select(of_kind(ranked.hits, "skill"), limit)
    experiences = select(of_kind(ranked.hits, "experience"), limit, [hit.card.name for hit in skills.hits[:1]])
    return Results(skills.hits + experiences.hits, ranked.excluded + skills.excluded + experiences.excluded)


def of_kind(hits: Sequence[Hit], kind: Kind) -> list[Hit]:
    return [hit for hit in hits if hit.card.kind == kind]
