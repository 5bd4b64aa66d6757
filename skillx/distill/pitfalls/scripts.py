"""The scripts that an agent writes for itself, and the lines that made one of them run."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skillx.distill.pitfalls.model import Remedy
from skillx.shell import INTERPRETERS
from skillx.traces.actions import Action

MAX_SCRIPT_CHARS = 50_000
MAX_LINE_CHARS = 70
MAX_SEARCHED_CHARS = 300  # A longer line is data.
MAX_NEW_LINES = 40  # With more, it is another script.

# Lines that mend nothing, or only hide the error.
IDLE = re.compile(
    r".*(?:[Mm]ock|sys\.modules)|#|//|print\b|console\.|echo\b|assert|(?:try|except|catch|finally|pass|else|return|raise)\b|\W*$"
)
IMPORT = re.compile(r"(?:import|from|use|require)\b")
SETTING = re.compile(r"([A-Z]{4,}|[A-Za-z]+_\w+) ?=")
CALL = re.compile(r"([\w.]+)\(")
STATEMENT = re.compile(r"[\w.]+\(|[\w.]+\.\w+(?:\[[^\]]*\])? = |(?:import|from|use|require|export|set|with) ")
KEYWORD = re.compile(r"\w+=(?:True|False|'[\w.-]{1,20}')")
SED = re.compile(
    r"(?s)(?:(?P<row>\d{1,5})|/(?P<where>[^/]+)/)? ?"
    r"(?:s(?P<mark>[/|#])(?P<old>[^/|#]*)(?P=mark)(?P<new>[^/|#]*)(?P=mark)g?"
    r"|(?<=[\d/ ])(?P<verb>[ai])\\?\n?(?P<lines>.+))"
)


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
        if action.effect == "edit" and (command or action.status == "ok"):
            _follow_edit(action, files)
        if command and action.effect == "act":
            if command.signature in INTERPRETERS:
                found[at] = Script("", command.heredoc or command.argv[-1])
            elif command.argv[0] != "git" and (name := next((n for n in map(_name, command.argv) if n in files), "")):
                found[at] = Script(name, files[name])
    return found


def own_names(script: Script | None, line: str) -> set[str]:
    """The names in an error that are built from a class of the script's own, as a table's name is."""
    classes = {name.lower() for name in re.findall(r"(?m)^ *class (\w+)", script.text if script else "")}
    return {name for name in re.findall(r"\w+", line) if name.lower().rpartition("_")[2] in classes}


def files_of(action: Action) -> list[str]:
    """The names of the files that an edit may have touched."""
    if action.command:
        return [_name(word) for word in action.command.written or action.command.argv[1:]]
    return [_name(value) for key, value in action.call.arguments.items() if "path" in key and isinstance(value, str)]


def is_same(old: Script, new: Script) -> bool:
    """Whether one script is a version of another: it has its name, or keeps most of its lines."""
    before, after = (set(re.split(r"\s*[;\n]\s*", script.text)) for script in (old, new))
    return bool(old.name and old.name == new.name) or 2 * len(before & after) > len(before)


def added_lines(old: Script, new: Script, output: str, error: str) -> Iterator[Remedy]:
    """New settings that the error names, and the statements that now come before the one that failed.

    A line that was only moved up counts too.
    """
    before, after = ([line.strip() for line in script.text[:MAX_SCRIPT_CHARS].splitlines()] for script in (old, new))
    added = set(after) - set(before) - {""}
    if not before or len(added) > MAX_NEW_LINES:
        return
    for name in sorted({found[1] for line in added if (found := SETTING.match(line))} & set(re.findall(r"\w+", error))):
        if name not in old.text:
            yield Remedy("setting", name, f"{name} = ...")
    if keywords := list(_keywords(set(before) - set(after), added)):
        yield from keywords
        return
    sure = set(before) <= set(after)
    place = re.search(rf"{re.escape(old.name) or '<(?:string|stdin)>'}(?:\", line |:)(\d{{1,5}})", output)
    if place and 0 < (number := int(place[1])) <= len(before) and before[number - 1] in after:
        before, after = before[: number - 1], after[: after.index(before[number - 1])]
    known = set(map(_gist, before))
    fresh = [line for line in after if STATEMENT.match(line) and not IDLE.match(line) and _gist(line) not in known]
    # An import is the fix only where it is the whole change; otherwise it serves some other line.
    if not all(map(IMPORT.match, added)):
        fresh = [line for line in fresh if not IMPORT.match(line)]
    for line in fresh:
        whole = len(line) <= MAX_LINE_CHARS and line.count("(") == line.count(")")
        yield Remedy("line", _gist(line), line if whole else _gist(line), sure=sure and len(fresh) == 1)


def _keywords(removed: set[str], added: set[str]) -> Iterator[Remedy]:
    """The keyword arguments that calls were given, in lines that are otherwise as they were."""
    removed = {line.replace('"', "'") for line in removed}
    for line in sorted(line.replace('"', "'") for line in added if len(line) <= MAX_SEARCHED_CHARS):
        for keyword in KEYWORD.finditer(line):
            start, rest = line[: keyword.start()], line[keyword.end() :]
            if start.removesuffix(", ") + rest in removed and (calls := CALL.findall(start)):
                yield Remedy("keyword", keyword[0], keyword[0], calls[-1])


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
        elif name in files and isinstance(old, str) and isinstance(new, str):
            files[name] = files[name].replace(old, new, 1)
        elif name in files and command and command.signature == "sed":
            files[name] = _after_sed(files[name], command.argv)
        elif name in files and not (command and command.signature == "chmod"):
            files[name] = ""


def _after_sed(text: str, argv: Sequence[str]) -> str:
    """A script after `sed` has added lines or replaced plain text in it. Empty for anything cleverer."""
    programs = [found for word in argv if (found := SED.fullmatch(word))]
    if len(programs) != 1 or not text:
        return ""
    edit, rows = programs[0], text.splitlines()
    where, old, new = (_plain(edit[name] or "") for name in ("where", "old", "new" if edit["mark"] else "lines"))
    chosen = [int(edit["row"]) == at + 1 if edit["row"] else where in row for at, row in enumerate(rows)]
    for at in (at for at, is_chosen in enumerate(chosen) if is_chosen):
        if edit["mark"]:
            rows[at] = rows[at].replace(old, new.replace("&", old), 1)
        else:
            rows[at] = f"{rows[at]}\n{new}" if edit["verb"] == "a" else f"{new}\n{rows[at]}"
    return "\n".join(rows)[:MAX_SCRIPT_CHARS] if rows != text.splitlines() else ""


def _plain(pattern: str) -> str:
    return pattern.removeprefix("^").removesuffix("$").replace("\\n", "\n").replace("\\", "")


def _name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]
