"""What changed between two tries of a command: its words, its surroundings, or what was run in between."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from msgspec.structs import replace

from skillx.distill.pitfalls import commands, symptoms
from skillx.distill.pitfalls.model import Remedy, RemedyKind
from skillx.distill.pitfalls.scripts import Script, added_lines, files_of
from skillx.distill.pitfalls.tool_fixes import argument_changes
from skillx.shell import Command, parse
from skillx.traces.actions import Action

MAX_CHANGED_WORDS = 3  # An option, its value and one more; a larger change is another command.
MAX_COMPARED_WORDS = 60
ALIKE = 0.7  # Two routes or options that share this much of their spelling mean the same thing.

# These put other code under a command, so they explain a change in its result no better than an edit does.
SWAPS_CODE = re.compile(r"git (?:stash.*|checkout|switch|restore|reset|revert|merge|rebase|cherry-pick|add|commit)")
# Options that only say more or less, or that leave out the work that fails.
IDLE_OPTION = re.compile(
    r"(?<!\S)(?:-v+|-[qkt]|-run|--(?:verbose|quiet|debug|grep|filter|exclude\S*|dry-run|list|collect-only))(?![\w-])"
)
SIGNS_IN = re.compile(r"(?i)login|auth|token|session")
FILE_STEPS = frozenset({"chmod", "mkdir", "cp", "ln", "touch", "rm"})


class Try(NamedTuple):
    """An action with what is known of it."""

    action: Action
    command: Command
    script: Script | None
    line: str
    """The line that names the error, if its call failed."""
    turn: int
    """How often the user had spoken by then."""

    @property
    def is_work(self) -> bool:
        return symptoms.is_work(self.line, self.action.call.output)

    @property
    def is_unavailable(self) -> bool:
        return bool(symptoms.UNAVAILABLE.search(symptoms.symptom_of(self.line)))


def is_edit(step: Try, failed: Try) -> bool:
    """Whether a step may have changed the code that the failed command ran, its own scratch script aside."""
    if step.action.effect == "edit":
        return not (failed.script and failed.script.name in files_of(step.action))
    swaps = SWAPS_CODE.fullmatch(step.action.signature) and not failed.command.signature.startswith("git ")
    return bool(swaps or (step.script and step.action.status == "ok"))


def changes_between(failed: Try, other: Try, between: list[Try], edited: bool) -> list[Remedy]:
    """All that differs between two tries. A remedy is sure if the error points to it, or it is the one difference."""
    steps = list(_steps(failed, between))
    if pointed := [*_answers(failed, other.command), *(step for step in steps if step.sure)]:
        return pointed[:1]
    prepared = _preparations(failed, other, between)
    found = [*prepared, *(_values(failed, other.command) or _words(failed, other.command))]
    same_target = failed.script or commands.route(failed.command) or _targets(failed) <= _targets(other)
    if failed.script and other.script and (failed.script != other.script or not failed.script.text):
        lines = list(added_lines(failed.script, other.script, failed.action.call.output, failed.line))
        renamed = failed.script.name != other.script.name
        found = [remedy for remedy in found if remedy.kind != "swap"] if renamed else found
        return _unsure([*lines, *found]) if found or steps or edited else lines
    if edited or not same_target:
        return []
    done = sum(step.action.effect != "read" for step in between) + (failed.turn != other.turn)
    if not found and not done:
        sure = bool(symptoms.PASSING.search(failed.line)) or failed.action.call.arguments == other.action.call.arguments
        return [Remedy("retry", sure=sure)] if failed.command.words == other.command.words else []
    # A network heals by itself, whatever was done meanwhile.
    alone = len(found) + done == 1 and not symptoms.PASSING.search(failed.line)
    return [replace(remedy, sure=alone and (remedy.sure or not found)) for remedy in steps + found]


def _targets(attempt: Try) -> set[str]:
    """What a command works on, leaving out what may be an option's value."""
    words = commands.arguments(attempt.command)
    return {
        word
        for before, word in zip(("", *words), words, strict=False)
        if word[:1] != "-" and (before[:1] != "-" or "=" in before)
    }


def _unsure(remedies: list[Remedy]) -> list[Remedy]:
    return [replace(remedy, sure=False) for remedy in remedies]


def _steps(failed: Try, between: list[Try]) -> Iterator[Remedy]:
    """The commands that were run in between. One that acts on what the error names is sure."""
    symptom = symptoms.symptom_of(failed.line)
    named = {word.lower().rstrip(".") for word in re.findall(r"[\w./-]{3,}", failed.line.partition(": ")[2])}
    named |= {failed.command.argv[0], *re.findall(r"^No module named (\w+)", symptom)}
    for step in between:
        name, operands = step.command.signature, commands.operands(step.command)
        on_it = any(re.split(r"[=<>@\[]", word.lower())[0] in named for word in operands)
        if step.action.status != "ok" or step.script or commands.CHECK.search(name):
            continue
        if name in FILE_STEPS and on_it and not failed.script:
            yield Remedy("first", name, commands.shown(step.command), sure=True)
        elif step.action.effect == "act" and name and not is_edit(step, failed):
            if commands.method(step.command) == "GET" and not SIGNS_IN.search(commands.route(step.command)):
                continue
            # What the symptom masks, the fix must not name.
            masked = {word for word in operands if word in failed.line and word not in symptom}
            particular = masked if on_it else commands.operands(failed.command)
            installs = on_it and bool(re.search(r" (?:install|add|get|i)$", name))
            starts = "refused" in failed.line.lower() and bool({"up", "start"} & set(step.command.argv))
            text = commands.shown(step.command, particular)
            yield Remedy(
                "first", text if name.endswith(" config") else commands.way(step.command), text, sure=installs or starts
            )


def _preparations(failed: Try, other: Try, between: list[Try]) -> list[Remedy]:
    """The variables, folder and sourced files that were set up for the second try and not for the first."""
    # Many agents keep one shell open, so what an earlier call set up may still hold.
    lasting = (remedy for step in between for remedy in _setup(step.action.call.command))
    known = set(_setup(failed.action.call.command, failed.command))
    found = dict.fromkeys([*lasting, *_setup(other.action.call.command, other.command)])
    return [remedy for remedy in found if remedy not in known]


def _setup(line: str, target: Command | None = None) -> Iterator[Remedy]:
    for command in parse(line):
        for assignment in command.assignments if command == target or command.signature == "export" else ():
            yield Remedy("environment", assignment.partition("=")[0], commands.shape(assignment), sure=True)
        if command == target:
            return
        if command.signature in ("source", ".") or re.fullmatch(r"cd \w[\w./-]*", command.text):
            yield Remedy("first", command.argv[-1], commands.shown(command), sure=True)


def _answers(failed: Try, new: Command) -> Iterator[Remedy]:
    """A change to the very thing that the error names: a route that is not there, an option that is not known."""
    was, now = commands.route(failed.command), commands.route(new)
    spelled_out = "$" not in commands.address(failed.command)
    if was.count("/") != now.count("/") and spelled_out and symptoms.NO_ROUTE.search(failed.line):
        yield Remedy("route", commands.way(new), now, sure=True)
    if symptoms.BAD_OPTION.search(failed.line):
        before, after = ({word.partition("=")[0] for word in c.argv if word[:1] == "-"} for c in (failed.command, new))
        gone, come = sorted(before - after), sorted(after - before)
        for option in (option for option in gone if option.strip("-") in re.findall(r"\w[\w-]*", failed.line)):
            one_letter = len(gone) == len(come) == 1 and "--" not in option + come[0]
            renamed = [other for other in come if one_letter or are_alike(option, other)]
            yield Remedy("drop", option, "".join(renamed[:1]), option, sure=True)


def _values(failed: Try, new: Command) -> list[Remedy]:
    """Another value for an option, or other fields in a request."""
    before, after = commands.given(failed.command), commands.given(new)
    comparable = (
        commands.route(failed.command) == commands.route(new) if commands.method(new) else before.keys() == after.keys()
    )
    return argument_changes(before, after, failed.line) if comparable else []


def _words(failed: Try, new: Command) -> Iterator[Remedy]:
    """Other changes to the command itself. Another path or id is none: the first was a slip."""
    old = failed.command
    if commands.route(old) != commands.route(new):
        yield Remedy("route", commands.way(new), commands.route(new))
        return
    was, now = commands.head(old), commands.head(new)
    if len(was) > 1 and len(now) > 1 and was[-1] == now[-1] and "." in was[-1]:
        was, now = was[:-1], now[:-1]  # Another interpreter, whatever the script.
    if was != now and not {"-C", "sudo"} & {*was, *now}:
        missing = failed.is_unavailable or bool(symptoms.NAMES_ITS_CAUSE.search(failed.line))
        yield Remedy("swap", " ".join(now), " ".join(now), " ".join(was), sure=missing)
    before, after = ([*map(commands.shape, commands.arguments(c)[:MAX_COMPARED_WORDS])] for c in (old, new))
    for tag, i, j, k, m in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        gone, come = " ".join(before[i:j]), " ".join(after[k:m])
        if tag != "equal" and max(j - i, m - k) <= MAX_CHANGED_WORDS and "-" in (gone[:1], come[:1]):
            kind: RemedyKind = "swap" if gone and come else "add" if come else "drop"
            if not IDLE_OPTION.search(f"{gone} {come}"):
                yield Remedy(kind, f"{gone}>{come}", come, gone, sure=kind == "add")


def are_alike(one: str, other: str) -> bool:
    return SequenceMatcher(None, one, other).ratio() > ALIKE
