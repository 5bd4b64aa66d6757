"""Which words of a tool's command a program would run as code. No argument may stand there."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

# Their first operand is code, or a file of code.
INTERPRETERS = (
    r"(?:ba|da|z|k|c|tc|fi|a)?sh|python[\d.]*|py|node|deno|bun|perl|ruby|php|lua|rscript|osascript|[gm]?awk|sed"
)
# Their first operand is another program.
WRAPPERS = r"env|sudo|doas|xargs|timeout|nice|nohup|time|busybox|npx|uvx|-exec(?:dir)?"
# They give all their operands to a shell.
RUNS_ALL = r"ssh|su|watch|parallel|cmd|powershell|pwsh|wsl|.*\.(?:bat|cmd)"
# These are as often another program's operand: `kubectl get node`, `gh run watch`.
PLAIN_WORDS = frozenset({"node", "env", "time", "timeout", "nice", "watch", "parallel", "cmd", "py"})
CODE_FLAG = r"-\w{0,3}[ce]|--eval"


def code_words(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each such word, after the name of the program that would run it."""
    wrapped = False
    for place, word in enumerate(words):
        program, rest = re.split(r"[/\\]", word)[-1].lower().removesuffix(".exe"), words[place + 1 :]
        if re.fullmatch(INTERPRETERS, program):
            yield from ((program, code) for flag, code in pairwise(rest) if re.fullmatch(CODE_FLAG, flag))
        if place and word in PLAIN_WORDS and not wrapped:
            continue
        if re.fullmatch(RUNS_ALL, program):
            yield from ((program, code) for code in rest)
        elif re.fullmatch(f"{INTERPRETERS}|{WRAPPERS}", program):
            yield from ((program, code) for code in _through_operand(rest))
        wrapped = wrapped or word in ("--", "exec") or re.fullmatch(WRAPPERS, program) is not None


def _through_operand(words: Sequence[str]) -> Iterator[str]:
    """The words up to the first that is surely an operand, and no option, option's value, duration or assignment."""
    for before, word in pairwise(["", *words]):
        yield word
        after_option = before.startswith("-") and not re.fullmatch(f"{CODE_FLAG}|-m|--", before)
        if not re.match(r"-|\d+[smh]?$|\w+=", word) and not (after_option and re.fullmatch(r"[A-Za-z_]+", word)):
            return
