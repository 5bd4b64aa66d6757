"""What follows from setting runs side by side: where a skill does not apply, how it fails, and what failures lack."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from math import comb
from typing import NamedTuple

from skillx.cards.model import Line
from skillx.cards.quoting import code, prose
from skillx.distill.jobs import Job
from skillx.distill.moves import EDIT
from skillx.distill.procedure import Stage
from skillx.distill.proposal import Claim
from skillx.distill.study import Case, is_success
from skillx.distill.wording import Voice

NEARLY_ALL = 0.8  # Of the successes, for a failure that lacks a step to have left the path there.
# Some ten differences are tried for each job, so each must pass a tenth of the usual 5%.
MAX_CHANCE = 0.005
MIN_GAP = 0.25  # In the rate of success. A smaller one is not worth an agent's attention.
CONFIRM = "<confirm>"


class Mishap(NamedTuple):
    """An error that a step answered with."""

    step: str
    symptom: str
    runs: tuple[str, ...]


def scope_claims(
    projects: Sequence[str], environments: Sequence[str], runs: tuple[str, ...], say: Voice
) -> Iterator[Claim]:
    for key, names in (("other projects", projects), ("other environments", environments)):
        if names:
            yield Claim("not_for", Line(say.sentence(key, names=say.listed(map(code, names)))), runs)


def failure_claims(
    job: Job,
    stages: Sequence[Stage],
    good: Sequence[Case],
    failed: Sequence[Case],
    mishaps: Sequence[Mishap],
    say: Voice,
) -> list[Claim]:
    """The real failures, the most telling first: the ways in which failed runs left the path, and failed calls."""
    found: dict[tuple[int, str], list[str]] = {}
    errors = {(run, mishap.step): mishap.symptom for mishap in reversed(mishaps) for run in mishap.runs}
    known = {name for case in good for name in case.names}
    for case in failed:
        for rank, text in _departures(job, stages, len(good), case, errors, known, say):
            found.setdefault((rank, text), []).append(case.run)
    for mishap in mishaps:
        text = say("stumbled", tool=code(mishap.step), error=code(mishap.symptom))
        found[2 if mishap.step == job.anchor else 3, text] = list(mishap.runs)
    ranked = sorted(found, key=lambda key: (key[0], -len(found[key]), key[1]))
    return [Claim("failure_case", Line(say.finish(text)), tuple(found[rank, text])) for rank, text in ranked]


def _departures(
    job: Job,
    stages: Sequence[Stage],
    successes: int,
    case: Case,
    errors: Mapping[tuple[str, str], str],
    known: set[str],
    say: Voice,
) -> Iterator[tuple[int, str]]:
    """What can be said of a failed run, each with its rank: the lower, the surer that this is what went wrong."""
    steps = [stage for stage in stages if not stage.branch and stage.name != EDIT]
    for stage in steps:
        if stage.name in case.names and all(move.failed for move in case.uses(stage.name)):
            error = errors.get((case.run, stage.name))
            yield 0, say("broke" if error else "broke silently", tool=code(stage.name), error=code(error or ""))
    missed = [s.name for s in steps if s.name not in case.names and len(s.cases) >= NEARLY_ALL * successes]
    anchor = code(job.anchor)
    if job.anchor not in case.names:
        yield from ((4, say("stopped", tool=code(name))) for name in missed[:1])
        return
    yield from ((1, say("skipped", tool=code(name), anchor=anchor)) for name in missed[:1])
    extra = [move.name for move in case.notes.moves if move.acts and not move.failed and move.name not in known]
    yield from ((4, say("strayed", tool=code(name))) for name in extra[:1])
    if phrasing := case.notes.phrasings.get(job.id):
        yield 5, say("went wrong", request=say.quoted(prose(phrasing)), anchor=anchor)


def differences(job: Job, cases: Sequence[Case]) -> Iterator[tuple[str, list[Case]]]:
    """What verified runs did before the job's own move that went with success beyond chance, and the runs that did."""
    judged = list({case.record.conversation: case for case in cases if case.record.verified}.values())
    before = {case.run: _before(job, case) for case in judged}
    wins = sum(is_success(case.record) for case in judged)
    for name, count in sorted(Counter(name for names in before.values() for name in names).items()):
        did = [case for case in judged if name in before[case.run]]
        won = sum(is_success(case.record) for case in did)
        gap = won / count - (wins - won) / (len(judged) - count) if count < len(judged) else 0
        if gap >= MIN_GAP and _chance(len(judged), wins, count, won) <= MAX_CHANCE:
            yield name, did


def _before(job: Job, case: Case) -> set[str]:
    names = set()
    for move in case.notes.moves:
        if move.name == job.anchor:
            return names | ({CONFIRM} if move.agreed else set())
        if not move.failed and move.name != EDIT:
            names.add(move.name)
    return names


def _chance(total: int, wins: int, drawn: int, won: int) -> float:
    """Fisher's exact test, one-sided: the odds of at least so many wins among so many runs drawn at random."""
    return sum(comb(wins, k) * comb(total - wins, drawn - k) for k in range(won, drawn + 1)) / comb(total, drawn)
