"""What changed between two tries of a command: its words, its surroundings, or what was run in between."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from msgspec.structs import replace

from skillx.distill.pitfalls import commands, symptoms
from skillx.distill.pitfalls.between import Try, preparations, steps_in
from skillx.distill.pitfalls.model import Remedy, RemedyKind
from skillx.distill.pitfalls.scripts import added_lines
from skillx.distill.pitfalls.tool_fixes import argument_changes, renamings
from skillx.review.hazards import SILENCES
from skillx.shell import Command, parse

MAX_CHANGED_WORDS = 3  # An option, its value and one more; a larger change is another command.
MAX_COMPARED_WORDS = 60
ALIKE = 0.7  # Two routes or options that share this much of their spelling mean the same thing.

# Options that only say more or less, or that leave out the work that fails.
IDLE_OPTION = re.compile(
    r"(?<!\S)(?:-v+|-[qkt]|-run|--(?:verbose|quiet|debug|grep|filter|exclude\S*|dry-run|list|collect-only))(?![\w-])"
)
LINTER = re.compile(r"lint|clippy|mypy|pyright|flake8|\b(?:tsc|vet|audit|rubocop|ruff)\b")
CONFIGURES = re.compile(r"(?i)config|env\b|proxy|vpn|mirror|registry")
# Options and settings that turn a check off, whatever the program calls them.
FORCES = (
    r"(?i)(?:ssl|tls|verif|check|strict|valid|hook|audit)\S{0,30}[ =](?:false|0|off|no) "
    r"|(?:skip|insecure)\w{0,30}=|chmod .*777"
    r"| --(?:force(?:-with\S*)?|skip\S*|ignore\S*|no-(?:check|verif|strict)\S*|update-?snap\S*) "
    r"|^git .* (?-i:-[fD]|\+\w+) "
)


def changes_between(failed: Try, other: Try, between: list[Try], edited: bool, retried: bool) -> list[Remedy]:
    """All that differs between two tries. A remedy is sure if the error points to it, or it is the one difference.

    `retried` says that a plain retry has failed already.
    """
    worked = [step for step in between if step.action.status == "ok" and step.action.effect != "read"]
    if any(map(_overrides, (*worked, other))) and not _overrides(failed):
        return []
    steps = list(steps_in(failed, between))
    if pointed := [*_answers(failed, other.command), *(step for step in steps if step.sure)]:
        return pointed[:1]
    prepared = preparations(failed, other, between)
    found = [*prepared, *(_values(failed, other.command) or _words(failed, other.command))]
    if LINTER.search(failed.command.signature):  # With other options, it only finds less.
        found = [remedy for remedy in found if "-" not in (remedy.new[:1], remedy.old[:1])]
    same_target = failed.script or commands.route(failed.command) or _targets(failed) <= {*other.command.words}
    if failed.script and other.script and (failed.script != other.script or not failed.script.text):
        lines = list(added_lines(failed.script, other.script, failed.action.call.output, failed.line))
        renamed = failed.script.name != other.script.name
        found = [remedy for remedy in found if remedy.kind != "swap"] if renamed else found
        return _unsure([*lines, *found]) if found or steps or edited else lines
    if edited or not same_target:
        return []
    if symptoms.heals_itself(failed.line) and not retried:  # So whatever else was done meanwhile did not mend it.
        steps = [step for step in steps if CONFIGURES.search(step.new)]
    done = len(worked) + (failed.turn != other.turn)
    moved = _folders([failed]) != _folders([*between, other])
    passing = bool(symptoms.PASSING.search(failed.line))
    if not found and not done:
        same = failed.command.words == other.command.words and not moved
        sure = passing or failed.action.call.command == other.action.call.command
        return [Remedy("retry", sure=sure)] if same else []
    alone = len(found) + done == 1 and not passing and bool(prepared or not moved)
    steps = [replace(step, sure=alone and "<path>" not in step.new) for step in steps]
    return steps + (found if alone else _unsure(found))


def _folders(tries: list[Try]) -> set[str]:
    return {c.text for attempt in tries for c in parse(attempt.action.call.command) if c.signature in ("cd", "pushd")}


def _overrides(attempt: Try) -> bool:
    """Whether a command line gets its way by force, or by silencing a check."""
    line = parse(attempt.action.call.command)
    texts = (" ".join(word for word in (*c.assignments, *c.words) if " " not in word) + " " for c in line)
    return any(re.search(pattern, text) for text in texts for pattern in (SILENCES, FORCES))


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


def _answers(failed: Try, new: Command) -> Iterator[Remedy]:
    """A change to the very thing that the error names: a route that is not there, an option that is not known."""
    was, now = commands.route(failed.command), commands.route(new)
    spelled_out = "$" not in commands.address(failed.command)
    if was.count("/") != now.count("/") and spelled_out and symptoms.NO_ROUTE.search(failed.line):
        yield Remedy("route", commands.way(new), now, sure=True)
    if commands.method(failed.command) != (method := commands.method(new)):
        yield Remedy("swap", method, method, commands.method(failed.command), sure=True)
    yield from renamings(failed.command.argv[1:], new.argv[1:], failed.line)
    if symptoms.BAD_OPTION.search(failed.line) or re.search(r"deprecated|removed|replaced|renamed", failed.line):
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
    yield from _options(failed, new)


def _options(failed: Try, new: Command) -> Iterator[Remedy]:
    words, echoed = commands.arguments(new), echoes(failed, new)
    before = [*map(commands.shape, commands.arguments(failed.command)[:MAX_COMPARED_WORDS])]
    after = [*map(commands.shape, words[:MAX_COMPARED_WORDS])]
    for tag, i, j, k, m in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        gone = " ".join(before[i:j])
        come = " ".join("<value>" if word in echoed else word for word in after[k:m])
        if tag != "equal" and max(j - i, m - k) <= MAX_CHANGED_WORDS and "-" in (gone[:1], come[:1]):
            kind: RemedyKind = "swap" if gone and come else "add" if come else "drop"
            if not IDLE_OPTION.search(f"{gone} {come}"):
                yield Remedy(kind, f"{gone}>{come}", come, gone, commands.typed(words[k:m]), sure=kind == "add")


def echoes(failed: Try, new: Command) -> set[str]:
    """The particular things, such as a branch, that an error names and the next try then gives as well."""
    named = set(re.findall(r"[\w./-]*\w", failed.line)) - set(failed.command.words)
    return {word for word in commands.operands(new) & named if not word.isalpha()}


def are_alike(one: str, other: str) -> bool:
    return SequenceMatcher(None, one, other).ratio() > ALIKE
