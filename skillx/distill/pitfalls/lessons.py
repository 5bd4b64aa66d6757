"""From the incidents of many runs to lessons: for each error, the fix that the runs agree on."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from skillx.cards.model import Pitfall
from skillx.cards.rendering import Draft
from skillx.distill.pitfalls.incidents import Incidents
from skillx.distill.pitfalls.model import Incident, Remedy
from skillx.distill.pitfalls.symptoms import NO_ROUTE, PASSING, UNAVAILABLE
from skillx.distill.pitfalls.wording import fix_text, name_of
from skillx.keys import key_of

RECURS = 2  # Conversations. Once may be chance.
MAX_PARTS = 3  # Of one fix.
TOGETHER = 0.6  # A change that came with the best one this often is part of the same fix.
MAX_WITNESSES = 2  # Runs that vouch for a route: as many as a card needs to go live.

Kind = Literal["fix", "transient", "dead end", "unsolved"]


class Case(NamedTuple):
    source: Incidents
    incident: Incident


class Lesson(NamedTuple):
    """A pitfall and the evidence for it."""

    pitfall: Pitfall
    kind: Kind
    ids: tuple[str, ...]
    """One for each project that taught it. A card made under any of them is this lesson's."""
    actions: tuple[str, ...]
    projects: tuple[str, ...]
    """Where it holds; empty for anywhere."""
    runs: Mapping[str, bool]
    """The runs that met it, and whether the fix made the call work."""
    witnesses: tuple[str, ...]
    """Runs of other conversations that never met it because they took the fix's route, which worked."""
    stands_alone: bool
    """Whether it is worth a card of its own."""
    dictated: bool

    @property
    def id(self) -> str:
        return self.ids[0]

    @property
    def support(self) -> dict[str, bool]:
        """The runs that a card of this lesson rests on, and whether the fix worked in each."""
        return {**dict.fromkeys(self.witnesses, True), **self.runs}

    def draft(self, skill_refs: Sequence[str] = ()) -> Draft:
        symptom, tool, fix = self.pitfall
        return Draft(
            id=self.id,
            name=name_of(tool, symptom),
            kind="experience",
            description=fix[:1].upper() + fix[1:],
            projects=self.projects,
            skill_refs=tuple(skill_refs),
            symptom=symptom,
            tool=tool,
        )


def lessons_of(all_incidents: Iterable[Incidents]) -> list[Lesson]:
    """The lessons of some runs, in whatever order those come; the most often met first."""
    cases: dict[tuple[str, str], dict[str, list[Case]]] = defaultdict(lambda: defaultdict(list))
    worked: dict[tuple[str, str], list[Incidents]] = defaultdict(list)
    for source in sorted(all_incidents, key=lambda source: source.run):
        for way in source.worked:
            worked[source.project, way].append(source)
        for incident in source.errors:
            cases[incident.symptom, incident.tool][source.project].append(Case(source, incident))
    lessons = []
    for by_project in cases.values():
        # Each project may have its own fix. Those that found the same one share a lesson.
        by_fix: dict[tuple[str, str], list[Case]] = defaultdict(list)
        for project, group in sorted(by_project.items()):
            fix = _fix(group)
            by_fix[fix[0].vote if fix else ("", project)] += group
        lessons += [lesson for group in by_fix.values() if (lesson := _lesson(group, worked))]
    return sorted(lessons, key=lambda lesson: (-len(lesson.runs), lesson.id))


def _lesson(cases: list[Case], worked: Mapping[tuple[str, str], list[Incidents]]) -> Lesson | None:
    incident, fix = cases[0].incident, _fix(cases)
    projects = sorted({case.source.project for case in cases})
    recurs = _conversations(cases) >= RECURS
    held = [case for case in cases if fix and fix[0].vote in _votes(case.incident.trail.remedies)]
    kind = _kind(cases, fix, never_worked=not any((project, incident.tool) in worked for project in projects))
    if kind == "unsolved" and incident.shell and (incident.scratch or not recurs):
        return None
    chinese = 2 * sum(case.source.chinese for case in cases) > len(cases)
    text = fix_text(fix, _in_vain(cases), kind == "dead end", chinese)
    unprompted = [case for case in held if not any(remedy.dictated for remedy in case.incident.trail.remedies)]
    # A fix that names a project's own file holds only where it was seen.
    anywhere = "" in projects or (len(projects) >= RECURS and not any(re.search(r"\w/\w", part.new) for part in fix))
    fixed = {case.source.run for case in held}
    return Lesson(
        pitfall=Pitfall(incident.symptom, incident.tool, text),
        kind=kind,
        ids=tuple(key_of("pitfall", incident.tool, incident.symptom, project) for project in projects),
        actions=tuple(sorted({case.incident.action for case in cases})),
        projects=() if anywhere and projects in ([""], [*filter(None, projects)]) else tuple(filter(None, projects)),
        runs={case.source.run: case.source.run in fixed for case in cases},
        witnesses=_witnesses(cases, fix, worked) if recurs else (),
        stands_alone=kind == "dead end"
        or (kind == "fix" and (recurs or not incident.scratch))
        or (kind == "transient" and recurs),
        dictated=len(unprompted) < len(held) and _conversations(unprompted) < RECURS,
    )


def _kind(cases: list[Case], fix: list[Remedy], never_worked: bool) -> Kind:
    if fix:
        return "transient" if fix[0].kind == "retry" else "fix"
    symptom, shell = cases[0].incident.symptom, cases[0].incident.shell
    # Only an error that says that the way is not there can close it. A network's bad day never does.
    closed = (UNAVAILABLE.search(symptom) or ("/" in cases[0].incident.tool and NO_ROUTE.search(symptom))) and shell
    lasting = _conversations(cases) >= RECURS and never_worked and not PASSING.search(symptom)
    return "dead end" if closed and lasting and not cases[0].incident.scratch else "unsolved"


def _fix(cases: list[Case]) -> list[Remedy]:
    """The change that most conversations made, with those that go with it. Empty unless the evidence carries it."""
    voters: dict[tuple[str, str], set[str]] = defaultdict(set)
    against: dict[tuple[str, str], set[str]] = defaultdict(set)
    sure = set()
    for source, incident in cases:
        for remedy in incident.trail.remedies:
            voters[remedy.vote].add(source.conversation)
            sure |= {remedy.vote} if remedy.sure else set()
        for vote in _votes(incident.trail.in_vain) - _votes(incident.trail.remedies):
            against[vote].add(source.conversation)
    solved = len(set().union(*voters.values()))
    counts = {
        vote: len(names)
        for vote, names in voters.items()
        if len(names) > len(against[vote]) and (vote in sure or len(names) >= RECURS) and 3 * len(names) >= solved
    }
    if not counts:
        return []
    best = min(counts, key=lambda vote: (-counts[vote], vote not in sure, vote))
    parts = {vote for vote in counts if len(voters[vote] & voters[best]) >= TOGETHER * counts[best]}
    # The order of the parts is that of the run that had most of them.
    fullest = max(
        (case.incident.trail.remedies for case in cases), key=lambda r: (best in _votes(r), len(_votes(r) & parts))
    )
    order = list(dict.fromkeys(remedy.vote for remedy in fullest if remedy.vote in parts))[:MAX_PARTS]
    return [_usual(vote, (r for case in cases for r in case.incident.trail.remedies)) for vote in order]


def _usual(vote: tuple[str, str], remedies: Iterable[Remedy]) -> Remedy:
    """The commonest spelling of a remedy. A line of code that runs spell in many ways is given by its gist."""
    spellings = Counter((remedy.new, remedy.old, remedy.kind) for remedy in remedies if remedy.vote == vote)
    (new, old, kind), count = min(spellings.items(), key=lambda item: (-item[1], len(item[0][0]), item[0]))
    return Remedy(kind, vote[1], vote[1] if kind == "line" and 2 * count <= spellings.total() else new, old)


def _in_vain(cases: list[Case]) -> list[Remedy]:
    """The commonest try that failed in several conversations and worked in none."""
    if PASSING.search(cases[0].incident.symptom):
        return []
    helped = _votes(remedy for case in cases for remedy in case.incident.trail.remedies)
    tried = [(remedy, source.conversation) for source, incident in cases for remedy in incident.trail.in_vain]
    counts = Counter(
        vote for vote, _ in sorted({(r.vote, name) for r, name in tried}) if vote[0] in ("retry", "instead")
    )
    vain = [vote for vote, count in counts.most_common() if count >= RECURS and vote not in helped]
    return [_usual(vote, (remedy for remedy, _ in tried)) for vote in vain[:1]]


def _witnesses(
    cases: list[Case], fix: list[Remedy], worked: Mapping[tuple[str, str], list[Incidents]]
) -> tuple[str, ...]:
    project = cases[0].source.project
    if not fix or fix[0].kind != "route" or (project, cases[0].incident.tool) in worked:
        return ()
    met = {case.source.conversation for case in cases}
    others = {s.conversation: s.run for s in worked.get((project, fix[0].key), ()) if s.conversation not in met}
    return tuple(sorted(others.values())[:MAX_WITNESSES])


def _votes(remedies: Iterable[Remedy]) -> set[tuple[str, str]]:
    return {remedy.vote for remedy in remedies}


def _conversations(cases: Iterable[Case]) -> int:
    return len({case.source.conversation for case in cases})
