"""The scripts that an agent writes for itself, and the lines that made one of them run."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from skillx.distill.pitfalls.model import Remedy
from skillx.shell import INTERPRETERS
from skillx.traces.actions import Action

MAX_SCRIPT_CHARS = 50_000
MAX_LINE_CHARS = 70
MAX_NEW_LINES = 40  # With more, it is another script.

# Lines that mend nothing, or only hide the error.
IDLE = re.compile(r"#|//|print\b|console\.|echo\b|assert|(?:try|except|catch|finally|pass|else|return|raise)\b|\W*$")
IMPORT = re.compile(r"(?:import|from|use|require)\b")
CALL = re.compile(r"([\w.]+)\(")
STATEMENT = re.compile(r"[\w.]+\(|[\w.]+\.\w+(?:\[[^\]]*\])? = |(?:import|from|use|require|export|set) ")


class Script(NamedTuple):
    name: str
    """Empty for code given on the command line."""
    text: str
    """Empty once it has been edited in a way that cannot be followed."""


def scripts_run(actions: list[Action]) -> dict[int, Script]:
    """By place in `actions`, the script that each ran, where the agent had written that itself."""
    files: dict[str, str] = {}
    found = {}
    for at, action in enumerate(actions):
        command = action.command
        if action.effect == "edit" and action.status == "ok" or command and command.written:
            _follow_edit(action, files)
        if command and action.effect == "act":
            if command.signature in INTERPRETERS:
                found[at] = Script("", command.heredoc or command.argv[-1])
            elif command.argv[0] != "git" and (name := next((n for n in map(_name, command.argv) if n in files), "")):
                found[at] = Script(name, files[name])
    return found


def files_of(action: Action) -> list[str]:
    """The names of the files that an edit may have touched."""
    if action.command:
        return [_name(word) for word in action.command.written or action.command.argv[1:]]
    return [_name(value) for key, value in action.call.arguments.items() if "path" in key and isinstance(value, str)]


def added_lines(old: Script, new: Script, output: str) -> Iterator[Remedy]:
    """The statements that now come before the one that failed and did not then: a moved line counts too."""
    before, after = ([line.strip() for line in script.text[:MAX_SCRIPT_CHARS].splitlines()] for script in (old, new))
    if not before or len(set(after) - set(before)) > MAX_NEW_LINES:
        return
    sure = set(before) <= set(after)
    place = re.search(rf"{re.escape(old.name) or '<(?:string|stdin)>'}(?:\", line |:)(\d{{1,5}})", output)
    if place and 0 < (number := int(place[1])) <= len(before) and before[number - 1] in after:
        before, after = before[: number - 1], after[: after.index(before[number - 1])]
    known = set(map(_gist, before))
    fresh = [line for line in after if STATEMENT.match(line) and not IDLE.match(line) and _gist(line) not in known]
    fresh = [line for line in fresh if not IMPORT.match(line)] or fresh
    for line in fresh:
        whole = len(line) <= MAX_LINE_CHARS and line.count("(") == line.count(")")
        yield Remedy("line", _gist(line), line if whole else _gist(line), sure=sure and len(fresh) == 1)


def _gist(line: str) -> str:
    """A call without its arguments."""
    return f"{called[1]}(...)" if (called := CALL.match(line)) else line[:MAX_LINE_CHARS]


def _follow_edit(action: Action, files: dict[str, str]) -> None:
    command, given = action.command, action.call.arguments
    whole = command.heredoc if command else given.get("content") or given.get("file_text")
    old, new = (given.get(f"{age}_string") or given.get(f"{age}_str") for age in ("old", "new"))
    appends = command is not None and any(operator == ">>" for operator, _ in command.redirects)
    for name in files_of(action):
        if isinstance(whole, str) and whole and not appends:
            files[name] = whole
        elif name in files:
            files[name] = files[name].replace(old, new, 1) if isinstance(old, str) and isinstance(new, str) else ""


def _name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]
