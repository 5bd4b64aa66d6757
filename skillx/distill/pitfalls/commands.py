"""Commands as a lesson speaks of them: which one failed, and what is left of it without its particular values."""

import re
from collections.abc import Collection

from skillx.shell import Command
from skillx.traces.actions import Action

MAX_WORD_CHARS = 60
MAX_SHOWN_WORDS = 10

HTTP_CLIENT = re.compile(r"curl|wget|https?|xh|\S+ api")
SENDS = re.compile(r"-[dfF]|--(?:data.*|form|json|(?:raw-)?field|input)|(?:-X)?(?:POST|PUT|PATCH|DELETE)")
CHECK = re.compile(r"(?i)test|spec\b|\btox\b|\bnox\b|jest|mocha")


def culprit(actions: list[Action], line: str) -> Action:
    """Of the actions of one failed call, the one that the error names, else the last that does something."""

    def suspicion(action: Action) -> tuple[bool, ...]:
        argv = action.command.argv if action.command else ()
        named = any(f"{word.rpartition('/')[2]}:" in line for word in argv[:1])
        echoed = any(word[:2] == "--" and word.partition("=")[0] in line for word in argv)
        return named, echoed, bool(action.command and not action.command.nested), action.effect == "act"

    return max(reversed(actions), key=suspicion)


def head(command: Command) -> tuple[str, ...]:
    """The words that start the program and name its verbs, wrappers included."""
    last = command.signature.rpartition(" ")[2]
    start = len(command.words) - len(command.argv)
    named = (at for at, word in enumerate(command.words) if at >= start and last in word)
    return command.words[: next(named, start) + 1]


def arguments(command: Command) -> tuple[str, ...]:
    return command.words[len(head(command)) :]


def operands(command: Command) -> set[str]:
    return {word for word in arguments(command) if word[:1] != "-"}


def route(command: Command) -> str:
    """The address that an HTTP client was given, without its query and ids."""
    if not HTTP_CLIENT.fullmatch(command.signature):
        return ""
    address = next((word for word in command.argv[1:] if re.match(r"\w+://|[\w${}./:-]*/[\w{$]", word)), "")
    parts = re.split(r"[?#]", address)[0].rstrip("/").split("/")
    return "/".join("<id>" if re.search(r"^\d+$|\d{3}$|^[\da-f-]{12,}$|^\$", part) else part for part in parts)[:120]


def sends(command: Command) -> bool:
    """Whether an HTTP client writes."""
    return any(map(SENDS.fullmatch, command.argv))


def way(command: Command) -> str:
    """The signature, with the route if there is one."""
    return f"{command.signature} {route(command)}".strip()


def shape(word: str) -> str:
    """A word of a command, with a placeholder for a path, a number or free text."""
    if assigned := re.match(r"(?s)(-{0,2}[\w.-]+=)(.*)", word):
        return assigned[1] + shape(assigned[2].replace("=", " "))
    if word in (".", "./...", "0", "1") or word.startswith("-") or re.fullmatch(r"\w\w_\w\w\.[\w-]+", word):
        return word[:MAX_WORD_CHARS]
    if re.fullmatch(r"[\d.]+", word):
        return "<n>"
    if len(word) > MAX_WORD_CHARS or re.search(r"[^\w./:@~+,*^\[\]-]", word):
        return "<value>"
    return "<path>" if "/" in word else "<id>" if re.search(r"\d{4}|^[\da-f]{7,}$", word) else word


def shown(command: Command, particular: Collection[str] = ()) -> str:
    """A command for a card. Its head stays as typed, and so does the file or folder that prepares a shell."""
    literal = command.signature in ("source", ".", "cd")
    rest = [word if literal else "<value>" if word in particular else shape(word) for word in arguments(command)]
    return " ".join([*head(command), *rest][:MAX_SHOWN_WORDS])
