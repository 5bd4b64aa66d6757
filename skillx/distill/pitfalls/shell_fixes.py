"""What changed between a failed command and the try that worked."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from msgspec.structs import replace

from skillx.distill.pitfalls import commands, symptoms
from skillx.distill.pitfalls.model import Remedy, RemedyKind, Trail
from skillx.distill.pitfalls.scripts import Script, added_lines, files_of
from skillx.shell import Command, parse
from skillx.traces.actions import Action

MAX_CHANGED_WORDS = 3  # An option, its value and one more; a larger change is another command.
MAX_COMPARED_WORDS = 60

# These put other code under a command, so they explain a change in its result no better than an edit does.
SWAPS_CODE = re.compile(r"git (?:stash.*|checkout|switch|restore|reset|revert|merge|rebase|cherry-pick|add|commit)")
FILE_STEPS = frozenset({"chmod", "mkdir", "cp", "ln", "touch", "rm"})


class Try(NamedTuple):
    """An action with what is known of it."""

    action: Action
    command: Command
    script: Script | None
    line: str
    """The line that names the error, if its call failed."""


def follow(failed: Try, later: list[Try]) -> Trail | None:
    """Walk on from a failure until the same thing works. `None` if editing the project is what ended it."""
    in_vain: list[Remedy] = []
    between: list[Try] = []
    progress: tuple[Remedy, ...] = ()
    last = failed
    for other in later:
        again = _is_again(failed, other)
        if not again and not _is_alternative(failed, other):
            between.append(other)
            continue
        edited = any(_is_edit(step, failed) for step in between)
        changes = tuple(_changes(last, other, between, edited) if again else _alternative(failed, other, between))
        if other.action.status == "ok":
            remedies = progress or changes
            return Trail(remedies, tuple(in_vain)) if remedies or not edited else None
        if not again or symptoms.symptom_of(other.line) == symptoms.symptom_of(failed.line):
            in_vain += changes if not again or not progress else ()
            last, between = (other, []) if again else (last, between)
        elif not progress:
            # It got further. That counts once the command works, or as soon as only the work itself is wrong.
            progress = tuple(change for change in changes if change.kind in ("line", "first", "environment"))
            if progress and symptoms.is_work(other.line) and "Error" not in other.line.replace("AssertionError", ""):
                return Trail(progress, tuple(in_vain))
    return Trail(in_vain=tuple(in_vain))


def _is_again(failed: Try, other: Try) -> bool:
    old, new = failed.command, other.command
    if old.signature != new.signature or other.action.effect != failed.action.effect:
        return False
    if failed.script:
        return other.script is not None and other.script.name == failed.script.name and _is_alike(failed, other)
    if address := commands.route(old):
        ids = re.findall(r"(?<=/)[\w-]*\d{3}[\w-]*", " ".join(old.argv[:4]))
        same_thing = ids[-1] in other.action.call.command if ids else _ratio(address, commands.route(new)) > 0.7
        return same_thing and commands.sends(old) == commands.sends(new)
    return True


def _is_alike(failed: Try, other: Try) -> bool:
    """Two pieces of inline code are one script only if the second keeps most of the first."""
    old, new = (set(re.split(r"\s*[;\n]\s*", t.script.text)) if t.script else set() for t in (failed, other))
    return bool(failed.script and failed.script.name) or 2 * len(old & new) > len(old)


def _is_alternative(failed: Try, other: Try) -> bool:
    """Whether another program was set to do the same job."""
    old, new = failed.command, other.command
    if other.action.effect != failed.action.effect or old.signature == new.signature:
        return False
    if (other.script and not failed.script) or symptoms.PASSING.search(failed.line) or not other.action.call.output:
        return False
    verbs = {command.signature.partition(" ")[2].removeprefix("run ") for command in (old, new)}
    same_verb = len(verbs) == 1 and "" not in verbs and commands.operands(old) == commands.operands(new)
    if not symptoms.UNAVAILABLE.search(symptoms.symptom_of(failed.line)):
        return same_verb
    if commands.CHECK.search(old.signature):
        return bool(commands.CHECK.search(new.signature) and not re.search(r"test_|_test\.", new.signature))
    return same_verb or bool(commands.operands(old)) and commands.operands(old) == commands.operands(new)


def _alternative(failed: Try, other: Try, between: list[Try]) -> Iterator[Remedy]:
    direct = all(step.action.effect == "read" for step in between)
    yield Remedy("instead", other.command.signature, " ".join(commands.head(other.command)), sure=direct)


def _is_edit(step: Try, failed: Try) -> bool:
    """Whether a step may have changed the code that the failed command ran, its own scratch script aside."""
    if step.action.effect == "edit":
        return not (failed.script and failed.script.name in files_of(step.action))
    swaps = SWAPS_CODE.fullmatch(step.action.signature) and not failed.command.signature.startswith("git ")
    return bool(swaps or (step.script and step.action.status == "ok"))


def _changes(failed: Try, other: Try, between: list[Try], edited: bool) -> list[Remedy]:
    """All that differs between two tries. A remedy is sure only if it is the one difference."""
    old, new = failed.command, other.command
    steps = list(_steps(failed, between))
    if named := [step for step in steps if step.sure]:
        return named[:1]
    found = [*_preparations(failed, other), *_words(failed, new)]
    rewritten = failed.script != other.script or bool(failed.script and not failed.script.text)
    same_target = commands.operands(old) == commands.operands(new) or bool(failed.script)
    if edited or not (same_target or any(remedy.kind not in ("first", "environment") for remedy in found)):
        return []
    if rewritten and failed.script and other.script:
        lines = list(added_lines(failed.script, other.script, failed.action.call.output))
        return [replace(remedy, sure=remedy.sure and not found + steps) for remedy in lines] + _unsure(found)
    if len(found + steps) == 1 and not found:
        return [replace(steps[0], sure=sum(step.action.effect != "read" for step in between) == 1)]
    if not found + steps and old.words == new.words and all(step.action.effect == "read" for step in between):
        return [Remedy("retry", sure=True)] if failed.action.call.command == other.action.call.command else []
    return found if len(found + steps) == 1 else _unsure(found + steps)


def _unsure(remedies: list[Remedy]) -> list[Remedy]:
    return [replace(remedy, sure=False) for remedy in remedies]


def _steps(failed: Try, between: list[Try]) -> Iterator[Remedy]:
    """The commands that were run in between. One that acts on what the error names is sure."""
    named = {word.lower().rstrip(".") for word in re.findall(r"[\w./-]{3,}", failed.line.partition(": ")[2])}
    named |= {failed.command.argv[0], *re.findall(r"^No module named (\w+)", symptoms.symptom_of(failed.line))}
    for step in between:
        name, operands = step.command.signature, commands.operands(step.command)
        on_it = any(re.split(r"[=<>@\[]", word.lower())[0] in named for word in operands)
        if step.action.status != "ok" or step.script or commands.CHECK.search(name):
            continue
        if name in FILE_STEPS and on_it and not failed.script:
            yield Remedy("first", name, commands.shown(step.command), sure=True)
        elif step.action.effect == "act" and name and not _is_edit(step, failed):
            particular = commands.operands(failed.command)
            installs = on_it and bool(re.search(r" (?:install|add|get|i)$", name))
            yield Remedy("first", name, commands.shown(step.command, () if on_it else particular), sure=installs)


def _preparations(failed: Try, other: Try) -> Iterator[Remedy]:
    """The variables, folder and sourced files that the second try's line sets up and the first one's does not."""
    old, new = (set(_setup(attempt)) for attempt in (failed, other))
    yield from sorted(new - old, key=lambda remedy: remedy.new)


def _setup(attempt: Try) -> Iterator[Remedy]:
    for command in parse(attempt.action.call.command):
        own = command == attempt.command
        for assignment in command.assignments if own or command.signature == "export" else ():
            yield Remedy("environment", assignment.partition("=")[0], commands.shape(assignment), sure=True)
        if own:
            return
        moves = command.signature == "cd" and re.fullmatch(r"cd \w[\w./-]*", command.text)
        if moves or command.signature in ("source", "."):
            yield Remedy("first", command.argv[-1], commands.shown(command), sure=True)


def _words(failed: Try, new: Command) -> Iterator[Remedy]:
    """A change to the command itself. Another path or id is none: the first was a slip."""
    old = failed.command
    if commands.route(old) != commands.route(new):
        if symptoms.NO_ROUTE.search(failed.line):
            other_form = commands.route(old).count("/") != commands.route(new).count("/")
            yield Remedy("route", commands.way(new), commands.route(new), sure=other_form)
        return
    if commands.head(old) != commands.head(new) and "-C" not in old.words + new.words:
        start = " ".join(commands.head(new))
        yield Remedy("instead", start, start, sure=bool(symptoms.UNAVAILABLE.search(failed.line)))
    if not failed.script or failed.script.name:
        yield from _options(failed, new)


def _options(failed: Try, new: Command) -> Iterator[Remedy]:
    before, after = ([*map(commands.shape, commands.arguments(c)[:MAX_COMPARED_WORDS])] for c in (failed.command, new))
    if symptoms.BAD_OPTION.search(failed.line):
        refused = [word for word in before if word[:1] == "-" and word.partition("=")[0].strip("-") in failed.line]
        if (word := max(refused, key=len, default="")) and word not in after:
            yield Remedy("drop", word, old=word, sure=True)
            return
    same_target = commands.operands(failed.command) <= commands.operands(new)
    for tag, i, j, k, m in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        gone, come = " ".join(before[i:j]), " ".join(after[k:m])
        if tag == "equal" or max(j - i, m - k) > MAX_CHANGED_WORDS or "-" not in (gone[:1], come[:1]):
            continue
        kind: RemedyKind = "swap" if gone and come else "add" if come else "drop"
        yield Remedy(kind, f"{gone}>{come}", come, gone, sure=same_target and not symptoms.PASSING.search(failed.line))


def _ratio(one: str, other: str) -> float:
    return SequenceMatcher(None, one, other).ratio()
