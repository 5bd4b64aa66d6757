"""From a card's history to its confidence, and to the score of its trial.

Confidence is the recent success rate of the card's present steps, times the chance that they have not just stopped
working. The first part moves slowly, so that bad luck does not withhold a card; the second moves fast.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

import msgspec

from skillx.evidence.confidence import UNPROVEN, WITHHELD_UNDER, Record, Standing, Standings
from skillx.evidence.history import Histories, History, Judged, is_day
from skillx.evidence.learned import Lesson
from skillx.evidence.trials import Side, Trial, judge
from skillx.evidence.used import Action, Use, Vote

PRIOR_RUNS = 4  # Being unproven weighs as much as this many runs.
INHERITED_RUNS = 10  # The most that the card's sources and its other versions weigh.
LOWEST_START = 0.3  # Runs that never had these steps cannot withhold them.
KEPT = 0.97  # Each verdict fades those before it, so that about the last 30 count.
VOTE_WEIGHT = 0.5  # An opinion is worth less than an outcome.
BREAK_ODDS = 5e-5  # That a card stops working at any one run: six to nine failures in a row then withhold it.
BROKEN_SUCCESS = 0.05  # How often a run still succeeds with a broken card.
USUAL_FAILURE = (0.1, 0.3)  # Bounds: no card is withheld for a few failures, and none outlasts ten.
MAX_ODDS = 100.0  # Two or three successes clear a card again.
LATEST = 10  # The uses that a reason quotes.


class Mark(NamedTuple):
    """A verdict or a vote."""

    time: str
    good: bool
    weight: float


def standings_by(found: Histories, lessons: Iterable[Lesson] = (), day: str = "") -> Standings:
    pitfalls: dict[str, tuple[int, int]] = {}
    for lesson in lessons:
        seen, fixed = pitfalls.get(lesson.pitfall, (0, 0))
        pitfalls[lesson.pitfall] = (seen + 1, fixed + lesson.fixed)
    records = {card: record_of(history) for card, history in found.cards.items()}
    packed = {card: msgspec.Raw(msgspec.msgpack.encode(record)) for card, record in records.items()}
    return Standings(found.owners, packed, pitfalls, any(map(_is_decided, records.values())), day)


def _is_decided(record: Record) -> bool:
    withheld = any(standing.withheld for standing in record.versions.values())
    return any(judge(trial, live_withheld=withheld) for trial in record.trials.values())


def record_of(history: History) -> Record:
    """What a candidate does on trial is its own record, and becomes the card's only if it is promoted."""
    promoted, pardon = _last(history, "promote"), max(_last(history, "reinstate").values(), default="")
    parts: dict[str, History] = defaultdict(History, {"": History(sources=history.sources)})

    def part(event: Use | Vote) -> History:
        on_trial = event.arm == "candidate" and event.time > promoted.get(event.revision, "")
        return parts[event.revision if on_trial else ""]

    for entry in history.uses:
        part(entry.use).uses.append(entry)
    for vote in history.votes:
        part(vote).votes.append(vote)
    totals = {revision: _totals(own) for revision, own in parts.items()}
    versions = {
        revision or plan: _weighed(totals[revision], marks)
        for revision, own in parts.items()
        for plan, marks in _marks(own, pardon).items()
    }
    return Record(totals[""], versions, dict(_trials(history)))


def _totals(history: History) -> Standing:
    verdicts = [entry.verdict for entry in history.uses] + [source.verdict for source in history.sources]
    won, lost = verdicts.count(True), verdicts.count(False)
    ups = sum(vote.up for vote in history.votes)
    days = {entry.use.time[:10] for entry in history.uses if entry.verdict}
    days |= {source.run.day for source in history.sources if source.verdict and source.run}
    last_success = max(filter(is_day, days), default="")
    return Standing(len(verdicts), won, lost, _start(won, lost)[0], "", last_success, ups, len(history.votes) - ups)


def _marks(history: History, after: str) -> dict[str, list[Mark]]:
    """The marks of each plan, oldest first."""
    marks = defaultdict(list)
    for entry in history.uses:
        if entry.verdict is not None and entry.use.time > after:
            marks[entry.use.plan].append(Mark(entry.use.time, entry.verdict, 1))
    for vote in history.votes:
        if vote.time > after:
            marks[vote.plan].append(Mark(vote.time, vote.up, VOTE_WEIGHT))
    return {plan: sorted(own, key=attrgetter("time")) for plan, own in marks.items()}


def _last(history: History, *actions: Action) -> dict[str, str]:
    """When one of these was last decided, for each revision."""
    decisions = sorted(
        (decision.when, decision.revision) for decision in history.decisions if decision.action in actions
    )
    return {revision: when for when, revision in decisions}


def _start(won: int, lost: int) -> tuple[float, float]:
    """The rate that a version starts from, and how many runs that weighs."""
    rate = (won + UNPROVEN * PRIOR_RUNS) / (won + lost + PRIOR_RUNS)
    return max(rate, LOWEST_START), PRIOR_RUNS + min(won + lost, INHERITED_RUNS)


def _weighed(overall: Standing, marks: list[Mark]) -> Standing:
    verdicts = [mark.good for mark in marks if mark.weight == 1]
    rate, runs = _start(overall.successes - verdicts.count(True), overall.failures - verdicts.count(False))
    odds = 0.0
    for _, good, weight in marks:
        if weight == 1:
            failure = min(max(1 - rate, USUAL_FAILURE[0]), USUAL_FAILURE[1])
            surprise = BROKEN_SUCCESS / (1 - failure) if good else (1 - BROKEN_SUCCESS) / failure
            odds = min((odds + BREAK_ODDS) * surprise, MAX_ODDS)
        runs = runs * KEPT + weight
        rate += (good - rate) * weight / runs
    confidence = rate / (1 + odds)
    return msgspec.structs.replace(
        overall, confidence=confidence, withheld=_reason(marks[-LATEST:]) if confidence < WITHHELD_UNDER else ""
    )


def _reason(latest: list[Mark]) -> str:
    verdicts = [mark.good for mark in latest if mark.weight == 1]
    downs = sum(not mark.good for mark in latest if mark.weight != 1)
    causes = [f"it failed in {verdicts.count(False)} of its last {len(verdicts)} verified uses"] if verdicts else []
    causes += [f"it was voted down {downs} times lately"] if downs else []
    return f"confidence is under {WITHHELD_UNDER}: {' and '.join(causes)}"


def _trials(history: History) -> Iterator[tuple[str, Trial]]:
    """Each open trial. Only the live version's runs of the same days count: older ones may be of an easier time."""
    uses = [entry for entry in history.uses if entry.use.arm and entry.verdict is not None]
    votes = [vote for vote in history.votes if vote.arm]
    ended = _last(history, "promote", "withdraw")
    starts: dict[str, str] = {}
    events: list[Use | Vote] = [*(entry.use for entry in uses), *votes]
    for event in events:
        if event.arm == "candidate" and event.time > ended.get(event.revision, ""):
            starts[event.revision] = min(event.time, starts.get(event.revision, event.time))
    for revision, start in starts.items():
        trial = Trial()
        for entry in uses:
            if side := _side(trial, entry.use, revision, start):
                _add(side, entry)
        for vote in votes:
            if side := _side(trial, vote, revision, start):
                side.up_votes += vote.up
                side.down_votes += not vote.up
        yield revision, trial


def _side(trial: Trial, event: Use | Vote, revision: str, start: str) -> Side | None:
    if event.arm == "candidate":
        return trial.candidate if event.revision == revision and event.time >= start else None
    return trial.live if event.time[:10] >= start[:10] else None


def _add(side: Side, entry: Judged) -> None:
    side.successes += entry.verdict is True
    side.failures += entry.verdict is False
    seconds = entry.run.seconds if entry.run and entry.use.seconds is None else entry.use.seconds
    if entry.verdict and seconds is not None:
        side.timed += 1
        side.seconds += seconds
        side.squared_seconds += seconds * seconds
