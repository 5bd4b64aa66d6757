"""The errors of one run that could teach something, each with what followed it."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from skillx.cards.rendering import is_chinese
from skillx.distill.pitfalls import commands, shell_fixes, symptoms, tool_fixes
from skillx.distill.pitfalls.model import Correction, Incident, Remedy, Trail
from skillx.distill.pitfalls.rebukes import corrections_in
from skillx.distill.pitfalls.scripts import files_of, scripts_run
from skillx.distill.pitfalls.shell_fixes import Try
from skillx.review.hazards import PIPED_DOWNLOAD, SILENCES
from skillx.shell import Command
from skillx.traces.actions import Action, actions_of, is_workspace_tool
from skillx.traces.failures import error_line
from skillx.traces.model import Call, Run, Turn

LOOK_AHEAD = 30  # Actions or events. What works later than this was not a response to the error.
MAX_INCIDENTS = 50  # A run that met more different errors than this was flailing.
NEVER_A_FIX = (SILENCES, PIPED_DOWNLOAD, r"(?<!\S)(?:--force|--skip\S*|--ignore\S*|--no-check\S*|sudo)(?!\S)")


class Incidents(Struct, frozen=True, omit_defaults=True):
    """All that lessons need from one run."""

    run: str
    conversation: str
    project: str = ""
    chinese: bool = False
    errors: tuple[Incident, ...] = ()
    corrections: tuple[Correction, ...] = ()
    worked: tuple[str, ...] = ()
    """The ways that worked in it, which are therefore no dead ends."""

    def __bool__(self) -> bool:
        return bool(self.errors or self.corrections or self.worked)


def incidents_of(run: Run) -> Incidents:
    actions = actions_of(run)
    found: dict[tuple[str, str], Incident] = {}
    for incident in _errors(run, actions) if any(action.status == "failed" for action in actions) else ():
        known = found.get(key := (incident.symptom, incident.tool))
        if known is None or (incident.trail.remedies and not known.trail.remedies):
            found[key] = incident
        if len(found) == MAX_INCIDENTS:
            break
    worked = {commands.way(a.command) for a in actions if a.command and a.effect == "act" and a.status == "ok"}
    corrections = tuple(corrections_in(run, actions))
    errors = tuple(found.values())
    return Incidents(
        run.id, run.conversation, run.project, is_chinese(run.task[:500]), errors, corrections, tuple(sorted(worked))
    )


def _errors(run: Run, actions: list[Action]) -> Iterator[Incident]:
    lines = {
        at: error_line(e.error or e.output)
        for at, e in enumerate(run.events)
        if isinstance(e, Call) and e.status == "failed"
    }
    scripts = scripts_run(actions)
    tries = [Try(a, a.command or Command(), scripts.get(at), lines.get(a.event, "")) for at, a in enumerate(actions)]
    places: dict[int, list[int]] = {}
    for at, action in enumerate(actions):
        if action.status == "failed":
            places.setdefault(action.event, []).append(at)
    for event, within in places.items():
        suspects = actions[within[0] : within[-1] + 1]
        at = within[0] + suspects.index(commands.culprit(suspects, lines[event]))
        # What ran before the culprit in its call did work.
        for before in range(within[0], at):
            tries[before] = tries[before]._replace(action=actions[before]._replace(status="ok"))
        places[event] = [at, within[-1] + 1]
    for at, after in places.values():
        failed = tries[at]
        if failed.action.command:
            later = [t for t in tries[after : after + LOOK_AHEAD] if t.action.status in ("ok", "failed")]
            incident = _of_command(run, failed, later)
        else:
            incident = _of_tool(run, failed.action, failed.line)
        if incident and re.search(r"[^\W\d]{2}", re.sub(r"<\w+>", "", incident.symptom)):
            yield incident


def _of_tool(run: Run, action: Action, line: str) -> Incident | None:
    call, at = action.call, action.event
    if is_workspace_tool(call.tool) or "<tool_use_error>" in call.error + call.output:
        return None
    earlier, later = run.events[max(at - LOOK_AHEAD, 0) : at], run.events[at + 1 : at + 1 + LOOK_AHEAD]
    trail = tool_fixes.follow(call, line, (Turn("user", run.task), *earlier), later)
    return Incident(symptoms.symptom_of(line, tool_fixes.values_in(call.arguments)), call.tool, call.tool, trail)


def _of_command(run: Run, failed: Try, later: list[Try]) -> Incident | None:
    command, line = failed.command, failed.line
    if _is_slip(run, failed, later) or (trail := shell_fixes.follow(failed, later)) is None:
        return None
    remedies = [_vetted(remedy, run, failed.action.event) for remedy in trail.remedies]
    if any(re.search(pattern, remedy.new + " ") for remedy in remedies for pattern in NEVER_A_FIX):
        remedies = []
    if symptoms.is_work(line) or symptoms.WRONG_GUESS.search(line):
        # These teach only if the same command then worked on the same code, in surroundings that were put right.
        mends = ("environment",) if symptoms.is_work(line) else ("environment", "first")
        if not (remedies := [remedy for remedy in remedies if remedy.sure and remedy.kind in mends]):
            return None
    tool = commands.way(command) if symptoms.NO_ROUTE.search(line) else command.signature
    if failed.script and failed.script.name in tool:
        tool = re.sub(r"[\d.]+$", "", command.argv[0].rpartition("/")[2]) if len(commands.head(command)) > 1 else ""
    echoed = () if symptoms.NAMES_ITS_CAUSE.search(line) else commands.operands(command)
    trail = Trail(tuple(remedies), trail.in_vain)
    return Incident(symptoms.symptom_of(line, echoed), tool, command.signature, trail, True, bool(failed.script))


def _is_slip(run: Run, failed: Try, later: list[Try]) -> bool:
    """Whether an error is the bug that the run was asked about, or the agent's own mess with files."""
    line = failed.line
    if len(message := line.partition(": ")[2].strip()) > 15 and message in run.task:
        return True
    if failed.action.effect != "act":
        return not (symptoms.BAD_OPTION.search(line) or symptoms.UNAVAILABLE.search(line))
    # A script that imports what its writer has yet to create.
    made = {name for step in later if step.action.effect == "edit" for name in files_of(step.action)}
    return bool(failed.script) and any(name in made or f"{name}.py" in made for name in re.findall(r"'(\w+)'", line))


def _vetted(remedy: Remedy, run: Run, event: int) -> Remedy:
    """Mark a remedy that some tool's output had spelled out. A program's bare name is no command."""
    spelled = re.split(r" ?<", remedy.new)[0]
    if remedy.kind in ("route", "drop") or (remedy.kind == "instead" and " " not in spelled) or not spelled:
        return remedy
    for call in (e for e in run.events[: event + LOOK_AHEAD] if isinstance(e, Call)):
        if spelled in call.command:
            break
        if spelled in call.output or spelled in call.error:
            return replace(remedy, dictated=True)
    return remedy
