"""Shell commands as steps: what each is called, and the form of it that the runs agree on."""

import re
from collections import Counter
from collections.abc import Sequence

from skillx.shell import Command, parse

HTTP_CLIENTS = frozenset({"curl", "gh api", "glab api", "http", "xh"})
METHOD = re.compile(r"(?:-X|--method=|--request=)?(GET|POST|PUT|PATCH|DELETE)")
SENDS_BODY = re.compile(r"-[dfF]|--(?:data.*|form|json|(?:raw-)?field|input)")
ADDRESS = re.compile(r"https?://\S+|/?[\w{$][^\s=]*/.*", re.DOTALL)
# What differs each time that a command is run, with the word that stands for it.
VARYING = (
    (r"(?s)^(?:/|~|[A-Za-z]:\\)(?!dev/).*", "<path>"),
    (r"(?<=/)\$\([^)]*\)", "<id>"),
    (r"\?.*", ""),
    (r"\bv?\d+\.\d+\.\d+(?![.\d])[\w-]*(?![:/])$", "<version>"),
    (r"\b(?=[a-f]*\d)[0-9a-f]{7,40}\b(?:-[0-9a-f-]{27})?|(?<![^/=])\d+(?![^/])", "<id>"),
    (r"\b([a-z]+)s/<id>", r"\1s/<\1_id>"),
)
MAX_WORDS = 24
MAX_WORD_CHARS = 100


def request_of(command: Command) -> tuple[str, str] | None:
    """For a call to a web API, its method and the last two fixed parts of its path."""
    if command.signature not in HTTP_CLIENTS:
        return None
    words = command.argv[1:]
    method = next((found[1] for word in words if (found := METHOD.fullmatch(word))), "")
    addresses = [word for word in words if ADDRESS.fullmatch(word) and not word.startswith("/dev/")]
    address = next((word for word in addresses if "://" in word), addresses[0] if addresses else "")
    path = re.sub(r"^\w+://[^/]*|\$\([^)]*\)|\?.*", "", address)
    fixed = [part for part in path.split("/") if re.fullmatch(r"[a-z][a-z_-]+", part)]
    return method or ("POST" if any(map(SENDS_BODY.fullmatch, words)) else "GET"), "/".join(fixed[-2:])


def name_of(command: Command) -> str:
    """Its signature, which for a web API says which call it is, and for an unknown program has its first plain word."""
    verb = command.argv[1:2] if command.argv and command.signature == command.argv[0] else ()
    verb = verb if re.fullmatch(r"[a-z-]+ [a-z]+", " ".join((command.signature, *verb))) else ()
    return " ".join((command.signature, *(request_of(command) or verb))).strip()


def name_in(step: str) -> str:
    """`name_of` for a tool or a command as a card spells it."""
    commands = parse(re.sub(r"<[a-z_ -]+>", "0", step)) if " " in step or "/" in step else ()
    return next((name_of(command) for command in commands if command.signature not in ("", "cd")), step)


def template_of(command: Command) -> tuple[str, ...]:
    """The command's words, with a placeholder for each that plainly belongs to one run."""
    program = command.words[0].rpartition("/")[2] if command.words[0][:1] in "/~" else command.words[0]
    settings = [word for word in command.assignments if word not in command.words]
    return (*map(_general, settings), program, *map(_general, command.words[1:MAX_WORDS]))


def agreed_command(name: str, uses: Sequence[tuple[str, ...]], others: Sequence[tuple[str, ...]]) -> str:
    """The line that most uses come to, once options that few have are dropped and other rare words are left open.

    Uses in `others`, the unverified runs, can show that a word varies, and cannot add one.
    """
    seen = Counter(word for use in others for word in set(use))
    counts = Counter(word for use in uses for word in set(use))
    if len(uses) == 1 and name.startswith("git "):  # What git is given is this run's branch or files.
        counts = Counter(word for word in uses[0] if re.fullmatch(r"-.*|\.|origin(?:/ma\w+)?|main|master|HEAD", word))
    lines: Counter[str] = Counter()
    for use in uses:
        kept: list[str] = []
        dropped = False
        for word in use:
            usual = 2 * counts[word] > len(uses) and (word[:1] == "-" or 2 * seen[word] > len(others))
            common = usual or word in name.split() or (not kept and "=" not in word)
            is_option = word.startswith("-") or (not kept and "=" in word)
            if not (dropped and not is_option and not _is_address(word, name)) and (common or not is_option):
                shown = word if common or _is_address(word, name) else _open(word)
                kept += [shown] if kept[-1:] != [shown] else []
            dropped = is_option and not common and "=" not in word and bool(kept)
        lines[" ".join(kept)] += 1
    return min(lines, key=lambda line: (-lines[line], -line.count(" "), line))


def _is_address(word: str, name: str) -> bool:
    return "/" in word and name.rpartition("/")[2].rpartition(" ")[2] in word.split("/")


def _open(word: str) -> str:
    field, equals, _ = word.partition("=")
    if equals:
        return f"{field}=<value>"
    return word if word.startswith("<") else "<path>" if re.search(r"^\./|/.*/|\.[a-z]{1,4}$", word) else "<name>"


def _general(word: str) -> str:
    for pattern, placeholder in VARYING:
        word = re.sub(pattern, placeholder, word)
    if len(word) > MAX_WORD_CHARS or re.search(r"[\s'\"`|;&()]|[^\x00-\x7f]", word):
        field = re.match(r"[\w-]+=", word)
        return (field[0] if field else "") + "<text>"
    return word
