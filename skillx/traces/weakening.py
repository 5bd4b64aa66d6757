"""Whether an action made the tests easier to pass. It errs towards yes: the run then merely stays unverified."""

import re
from collections.abc import Iterator

from skillx.traces.actions import Action
from skillx.traces.values import Json, first, objects, text_of, word

TEST_FILE = re.compile(
    r"(?:^|[/\\])(?:(?:tests?|specs?|__tests__)(?:[/\\]|$)|test_|conftest)|[_.](?:test|spec)\.|Tests?\."
)
SKIP = re.compile(
    r"mark\.(?:skip|xfail)|(?:pytest|unittest)\.(?:skip|xfail|expectedFailure)|\bt\.Skip|\b(?:it|test|describe)\.(?:skip|only)"
    r"|\bx(?:it|describe)\(|#\[ignore|@(?:Disabled|Ignore)\b|--deselect|collect_ignore|\bassert True\b|passWithNoTests"
)
CHECK = re.compile(r"\s*(?:(?:self\.)?assert|expect\(|require\.|t\.(?:Error|Fatal)|(?:def|func) [tT]est|(?:it|test)\()")
LEAVING_OUT = re.compile(r"\b(?:pytest|jest|vitest|test)\b.* (?:--deselect|--ignore|-skip|--skip|-k ?['\"]not )")
PATCHED_FILE = re.compile(r"(?m)^\*\*\* (Add|Update|Delete) File: (.*)")


def weakens_tests(action: Action) -> bool:
    """Whether it skips a test, leaves one out, or changes or removes what one checks."""
    call, command = action.call, action.command
    if command and command.signature != "apply_patch":
        if action.effect != "edit":
            return action.effect == "act" and bool(LEAVING_OUT.search(command.text[:1000]))
        if command.written:
            return any(map(TEST_FILE.search, command.written)) and bool(SKIP.search(command.heredoc or command.text))
        paths = [path for path in command.argv[1:] if not path.startswith("/tmp/")]
        return command.signature in ("rm", "mv", "sed", "perl") and any(map(TEST_FILE.search, paths))
    if action.effect != "edit" or call.status != "ok":
        return False
    changes = _changes(call.arguments | {"patch": command.heredoc} if command else call.arguments, call.output)
    return any(_weaker(path, old, new) for path, old, new in changes)


def _weaker(path: str, old: str | None, new: str) -> bool:
    if not TEST_FILE.search(path):
        return False
    if old is None or len(SKIP.findall(new)) > len(SKIP.findall(old)):
        return True
    kept = {line.strip() for line in new.split("\n")}
    return any(CHECK.match(line) and line.strip() not in kept for line in old.split("\n"))


def _changes(arguments: Json, output: str) -> Iterator[tuple[str, str | None, str]]:
    """Each file with its text before and after. `None` stands for a whole file's text that is gone unseen."""
    _, *files = PATCHED_FILE.split(text_of(first(arguments, "patch", "input", "patchText")))
    for kind, path, patch in zip(files[::3], files[1::3], files[2::3], strict=True):
        old, new = ("\n".join(line[1:] for line in patch.split("\n") if line[:1] == sign) for sign in "-+")
        yield path, None if kind == "Delete" else old, new
    path = word(first(arguments, "file_path", "filePath", "path"))
    for edit in objects(arguments.get("edits")) or [arguments]:
        old = text_of(first(edit, "old_string", "oldString", "oldText", "old_str"))
        new = text_of(first(edit, "new_string", "newString", "newText", "new_str", "content", "file_text"))
        overwritten = "content" in edit and re.search(r"has been updated|overwrote", output[:1000])
        yield path, None if overwritten else old, new
