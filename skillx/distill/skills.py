"""From the runs of one job to its skill, and to the experiences that their contrast yields."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from skillx.cards.layout import slug
from skillx.cards.model import Line
from skillx.cards.quoting import code, prose
from skillx.cards.rendering import Draft, pitfall_line
from skillx.distill import asking
from skillx.distill.contrast import CONFIRM, Mishap, differences, failure_claims, scope_claims
from skillx.distill.jobs import Job
from skillx.distill.moves import EDIT
from skillx.distill.pitfalls.lessons import Lesson
from skillx.distill.procedure import Stage, agree
from skillx.distill.proposal import Claim, Proposal
from skillx.distill.steps import frame_claims, state_of, step_claims
from skillx.distill.study import PROOF, Case, Study, conversations, ids, is_success
from skillx.distill.vocabulary import words_of
from skillx.distill.wording import Voice
from skillx.evidence.phrasings import MAX_PHRASINGS
from skillx.keys import key_of

SHOWN_PHRASINGS = 4
MAX_PITFALLS = 6
MAX_RIVALS = 8  # The jobs with the likest names are the ones compared in full.
RIVAL_CASES = 40
MIN_LIKENESS = 0.3  # The cosine of two jobs' requests, from which one could be taken for the other.
MAX_SHARED_RUNS = 0.5  # Two jobs that are done together more often than this are not rivals.
# An error that says what must be true beforehand, and not just that something broke.
PRECONDITION = re.compile(
    r"(?i)can(?:no|['’])t be|\bmust\b|\bonly\b|not (?:allowed|permitted|supported|eligible)|unsupported|insufficient"
    r"|missing|required|already|exceed|too (?:large|many|long)|不能|必须|只能|不支持|不允许|缺少|不足|超过|已经"
)


class Drafting:
    """One job's skill in the making. `names` holds the card's name of each job that has one."""

    def __init__(self, job: Job, study: Study, lessons: Sequence[Lesson], names: Mapping[Job, str]) -> None:
        self.job, self.study, self.names = job, study, names
        self.cases = study.cases(job)
        unfailed = [case for case in self.cases if not case.failed] or self.cases
        # Once the outside has spoken for some runs, mere claims no longer shape the card.
        self.good = [case for case in unfailed if is_success(case.record)] or unfailed
        self.say = Voice(asking.speaks_chinese(self.good))
        self.stages = agree(job, self.good)
        runs, tools = set(study.jobs[job]), {stage.name for stage in self.stages}
        self.met = [
            (lesson, step)
            for lesson in lessons
            if not runs.isdisjoint(lesson.runs) and (step := _step_of(lesson, tools))
        ]

    @cached_property
    def lessons(self) -> list[Lesson]:
        """The pitfalls that belong here. In a shell, those are the ones met in this job alone."""
        runs = set(self.study.jobs[self.job])
        own = [
            lesson
            for lesson, step in self.met
            if not lesson.dictated and (not self.job.in_shell or (lesson.stands_alone and step == self.job.anchor))
        ]
        return sorted(own, key=lambda lesson: -len(runs.intersection(lesson.runs)))[:MAX_PITFALLS]

    def skill(self) -> Proposal:
        job, say, good = self.job, self.say, self.good
        weight = asking.weights(job, good, self.study)
        tags = asking.tags(job, good, weight) if job.sort != "checks" else []
        projects = _common([case.record.project for case in self.cases], most=1)
        environments = _common([case.record.environment for case in good], most=3)
        others = [other for other in self.names if other.sort == "action" and other != job]
        titles = {
            other.anchor: self._title(other) for other in others if any(s.name == other.anchor for s in self.stages)
        }
        mishaps, phrasings = self._mishaps(), self._phrasings()
        failures = failure_claims(job, self.stages, good, self._failed(), mishaps, say)
        boundaries = [*self._rival(), *scope_claims(projects, environments, ids(good), say)]
        claims = (
            *(phrasings[text] for text in asking.telling(list(phrasings), weight, self.study, SHOWN_PHRASINGS)),
            *step_claims(job, self.stages, good, titles, say),
            *frame_claims(job, self.stages, self.study.background, say),
            *(boundaries or self._refusals(mishaps)),
            *(Claim("pitfalls", pitfall_line(each.pitfall, say.chinese), tuple(each.runs)) for each in self.lessons),
            *failures[:1],
        )
        title = prose(asking.chinese_title(job, good) if say.chinese else job.title)
        head = Draft(
            id=job.id,
            name=self.names.get(job, job.name),
            title=title,
            description=self._description(title, tags),
            tags=tuple(tags),
            projects=projects,
            environments=environments,
        )
        openings = [case.notes.request for case in good if is_success(case.record) and not job.in_shell]
        return Proposal(
            head=head,
            claims=claims,
            support=dict.fromkeys(self.study.jobs[job]),
            spare=(*phrasings.values(), *failures),
            dictated=any(_is_dictated(stage) for stage in self.stages),
            requests=tuple(asking.telling(openings, weight, self.study, MAX_PHRASINGS)),
        )

    def experiences(self, skill: Proposal) -> Iterator[Proposal]:
        """What the successes did that the failures did not."""
        if self.job.sort not in ("action", "command"):
            return
        for tool, cases in differences(self.job, self.cases):
            parts = {"job": self._title(self.job), "tool": code(tool), "anchor": code(self.job.anchor)}
            first = "confirm" if tool == CONFIRM else " ".join(words_of(tool))
            head = Draft(
                id=key_of("before", self.job.id, tool),
                name=slug(f"{first} before {self.job.name}"),
                kind="experience",
                description=self.say.sentence("ask first" if tool == CONFIRM else "do first", **parts),
                projects=skill.head.projects,
                skill_refs=(skill.head.name,),
            )
            dictated = tool != CONFIRM and _is_dictated(Stage(tool, cases))
            yield Proposal(head=head, support=dict.fromkeys(ids(cases)), dictated=dictated)

    def _phrasings(self) -> dict[str, Claim]:
        said: dict[str, list[Case]] = {}
        for case in self.good:
            said.setdefault(case.notes.phrasings.get(self.job.id, ""), []).append(case)
        return {
            text: Claim("when_to_use", Line(self.say.quoted(prose(text))), ids(said[text])) for text in said if text
        }

    def _failed(self) -> list[Case]:
        """The job's failed runs, and those that set out on its path and broke off."""
        path = {stage.name for stage in self.stages}
        strays = [case for case in self.study.strays if case.names and case.names <= path]
        return [case for case in self.cases if case.failed] + [
            c for c in strays if any(m.failed for m in c.notes.moves)
        ]

    def _mishaps(self) -> list[Mishap]:
        runs = {*self.study.jobs[self.job], *ids(self._failed())}
        found = [
            Mishap(step, lesson.pitfall.symptom, tuple(sorted(runs & {*lesson.runs}))) for lesson, step in self.met
        ]
        return sorted(found, key=lambda mishap: (-len(mishap.runs), mishap))

    def _refusals(self, mishaps: Sequence[Mishap]) -> list[Claim]:
        return [
            Claim("not_for", Line(self.say.sentence("refused", tool=code(step), error=code(symptom))), runs)
            for step, symptom, runs in mishaps
            if PRECONDITION.search(symptom)
        ][:1]

    def _rival(self) -> Iterator[Claim]:
        """The job that this one's requests could most easily be taken for."""
        words, runs = set(words_of(self.job.title)), set(self.study.jobs[self.job])
        others = [
            other
            for other in self.names
            if other != self.job and not (other.in_shell or self.job.in_shell)
            if (other.sort != "lookup" or self.job.sort == "lookup")
            and len(runs.intersection(self.study.jobs[other])) <= MAX_SHARED_RUNS * len(runs)
        ]
        others.sort(key=lambda other: (-len(words.intersection(words_of(other.title))), -len(self.study.jobs[other])))
        own, state = self._profile(self.job), state_of(self.job.anchor, self.good)
        ranked = [(_cosine(own, self._profile(other)), other) for other in others[:MAX_RIVALS]]
        for likeness, other in sorted(ranked, reverse=True)[:1]:
            if likeness >= MIN_LIKENESS:
                cases = self.study.cases(other, RIVAL_CASES)
                theirs = [fact for _, fact in state_of(other.anchor, cases)]
                apart = [b for _, a in state for b in theirs if a != b and a.split(":")[0] == b.split(":")[0]]
                parts = {"job": self._title(other), "fact": code("".join(apart[:1])), "skill": code(self.names[other])}
                line = self.say.sentence("other state" if apart else "other job", **parts)
                yield Claim("not_for", Line(line), ids(cases))

    def _profile(self, job: Job) -> Counter[str]:
        texts = (case.notes.phrasings.get(job.id, "") for case in self.study.cases(job, RIVAL_CASES))
        return Counter(term for text in texts for term in self.study.terms(text))

    def _title(self, job: Job) -> str:
        """A job's title, to stand inside a sentence."""
        if self.say.chinese:
            return prose(asking.chinese_title(job, self.study.cases(job)))
        return prose(job.title[:1].lower() + job.title[1:])

    def _description(self, title: str, tags: Sequence[str]) -> str:
        say = self.say
        tools = [prose(stage.name) for stage in self.stages if not stage.branch and stage.name != EDIT]
        first = say.finish(title) if tags else say.sentence("describe", title=title, tools=say.listed(tools))
        if self.job.sort == "checks":
            return " ".join([first, say.sentence("use after edits")])
        return " ".join([first, say.sentence("use when", words=say.listed(tags, "or"))]) if tags else first


def _step_of(lesson: Lesson, steps: set[str]) -> str:
    """The step that met a pitfall. A call to a web API is a step by a longer name than its signature."""
    return next(
        (step for action in lesson.actions for step in sorted(steps) if f"{step} ".startswith(f"{action} ")), ""
    )


def _is_dictated(stage: Stage) -> bool:
    """Whether too few runs came to a command by themselves."""
    own = [case for case in stage.cases if not case.uses(stage.name)[0].dictated]
    return len(own) < len(stage.cases) and conversations(own) < PROOF


def _common(values: Sequence[str], most: int) -> tuple[str, ...]:
    """The few places where a job was seen; none if it was seen in many, or somewhere unnamed."""
    places = sorted(set(values))
    return tuple(places) if all(places) and len(places) <= most else ()


def _cosine(a: Counter[str], b: Counter[str]) -> float:
    size = sum(n * n for n in a.values()) * sum(n * n for n in b.values())
    return float(sum(n * b[term] for term, n in a.items()) / size**0.5) if size else 0.0
