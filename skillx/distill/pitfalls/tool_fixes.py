"""What changed between a failed call of a tool and the call that worked."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from skillx.distill.pitfalls.model import Remedy, Trail
from skillx.distill.pitfalls.symptoms import PASSING
from skillx.search.analysis import words
from skillx.traces.actions import tool_effect
from skillx.traces.model import Call, Turn

FORMATS = {
    "YYYY-MM-DD": r"\d{4}-\d\d-\d\d",
    "YYYY/MM/DD": r"\d{4}/\d\d/\d\d",
    "YYYYMMDD": r"(?:19|20)\d\d[01]\d[0-3]\d",
    "YYYY-MM-DDThh:mm:ssZ": r"\d{4}-\d\d-\d\dT[\d:.]+Z",
    "YYYY-MM-DDThh:mm:ss": r"\d{4}-\d\d-\d\dT[\d:.]+",
}
JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
SETTING = re.compile(r"[a-z][a-z_/-]{0,24}|[A-Z_]{2,12}|\d{1,4}")  # A choice or a limit, and nobody's name or id.


def follow(failed: Call, line: str, earlier: Sequence[Call | Turn], later: Sequence[Call | Turn]) -> Trail:
    """Walk on from a failure until that tool, or another in its place, works."""
    in_vain: list[Remedy] = []
    between: list[Call | Turn] = []
    asked = " ".join(event.text for event in (*earlier, *later) if isinstance(event, Turn) and event.role == "user")
    for event in later:
        if isinstance(event, Call) and event.tool == failed.tool:
            changes = _changes(failed, event, line, between, asked)
            if event.status == "ok":
                return Trail(tuple(changes), tuple(in_vain))
            in_vain += changes
            failed, between = event, []
        elif isinstance(event, Call) and event.status == "ok" and _stands_in(failed, event, line, later):
            return Trail((Remedy("call instead", event.tool, event.tool),), tuple(in_vain))
        else:
            between.append(event)
    return Trail(in_vain=tuple(in_vain))


def values_in(value: Any) -> Iterator[str]:
    """The texts and numbers in some arguments."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from values_in(item)
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        yield str(value)


def _stands_in(failed: Call, other: Call, line: str, later: Sequence[Call | Turn]) -> bool:
    """Whether another tool did the job: it has most of the same values, or is a sibling by name."""
    if tool_effect(other.tool) != tool_effect(failed.tool) or PASSING.search(line):
        return False
    if any(
        isinstance(e, Call) and (e.tool, e.arguments, e.status) == (failed.tool, failed.arguments, "ok") for e in later
    ):
        return False
    old, new = set(values_in(failed.arguments)), set(values_in(other.arguments))
    name, sibling = set(words(failed.tool)), set(words(other.tool))
    return (len(old) > 1 and 2 * len(old & new) > len(old)) or 3 * len(name & sibling) > 2 * len(name)


def _changes(failed: Call, again: Call, line: str, between: list[Call | Turn], asked: str) -> list[Remedy]:
    old, new = failed.arguments, again.arguments
    steps = [event for event in between if isinstance(event, Call) and event.status == "ok"]
    if not (changed := [key for key in sorted({*old, *new}) if old.get(key) != new.get(key)]):
        tools = list(dict.fromkeys(step.tool for step in steps))
        if not tools and not any(isinstance(event, Turn) and event.role == "user" for event in between):
            return [Remedy("retry", sure=True)]
        return [Remedy("call first", tool, tool, sure=len(tools) == 1 and not PASSING.search(line)) for tool in tools]
    found = [remedy for key in changed if (remedy := _argument(key, old, new, between, asked, line))]
    # Where most of the values changed, the agent went on to another thing.
    explained = len(found) == len(changed) and all(remedy.kind in ("format", "pass", "omit") for remedy in found)
    return found if explained or 2 * len(changed) <= len(new) + 1 else []


def _argument(
    key: str, before: dict[str, Any], after: dict[str, Any], between: list[Call | Turn], asked: str, line: str
) -> Remedy | None:
    """How one argument changed, said without its value unless that is a plain setting."""
    old, new = before.get(key), after.get(key)
    alone = sum(before.get(name) != after.get(name) for name in {*before, *after}) == 1
    sure = key.lower() in line.lower() or (alone and not PASSING.search(line))
    if new is None:
        return Remedy("omit", key, old=key, sure=sure)
    if old is not None and (form := _new_form(old, new)):
        return Remedy("format", f"{key} {form}", form, key, sure=not PASSING.search(line))
    fresh = set(values_in(new)) - set(values_in(old))
    for event in between if fresh else ():
        text = event.output if isinstance(event, Call) else event.text
        if all(re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text) for value in fresh):
            if isinstance(event, Call):
                return Remedy("source", f"{key} {event.tool}", event.tool, key, sure=sure)
            if event.role == "user":
                return Remedy("ask", key, old=key, sure=sure)
    value = new if isinstance(new, str) else json.dumps(new)
    if SETTING.fullmatch(value) and not re.search(r"(?i)id$|name|user|code|pin|pass", key) and value not in asked:
        return Remedy("pass", f"{key} {value}", f"{key}: {value}", key, sure=sure and (old is None or key in line))
    return Remedy("pass", key, key, key, sure=sure) if old is None else None


def _new_form(old: Any, new: Any) -> str:
    """The form of a value that was sent again in another one."""
    was, now = (next((name for name, form in FORMATS.items() if re.fullmatch(form, str(v))), "") for v in (old, new))
    if now != was and now:
        return now
    if type(old) is not type(new):
        return JSON_TYPES.get(type(new), "")
    if (
        isinstance(new, str)
        and old
        and new.endswith(old)
        and re.fullmatch(r"[#+@/]?[A-Za-z]{0,4}[-_:]?", new[: -len(old)])
    ):
        return f"{new[: -len(old)]}…"
    return (
        "lower case" if isinstance(old, str) and new == old.lower() else "UPPER CASE" if new == str(old).upper() else ""
    )
