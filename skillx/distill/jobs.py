"""Which jobs a run did. The answer depends on that run alone, so no order of ingesting can change it."""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from skillx.cards.layout import slug
from skillx.distill.commands import METHOD
from skillx.distill.moves import EDIT, Move
from skillx.distill.vocabulary import (
    CHECK_WORD,
    EVERYDAY_COMMAND,
    HANDOVER_TOOL,
    INCIDENTAL_TOOL,
    PROBE_TOOL,
    TROUBLE,
    is_a,
    words_of,
)
from skillx.keys import key_of
from skillx.traces.model import Run

Sort = Literal["action", "lookup", "repair", "command", "checks"]


class Job(Struct, frozen=True, array_like=True, order=True):
    """A thing that gets done again and again, known by the move that it turns on.

    An `action` changes something through a tool, and a `lookup` only reads. A `repair` tries one change after another
    until a probe passes. A `command` is a project's shell work, and `checks` is how it tests a change.
    """

    sort: Sort
    anchor: str = ""
    project: str = ""

    @property
    def id(self) -> str:
        """The id of its card, the same in every clone."""
        return key_of(self.sort, self.anchor, self.project)

    @property
    def in_shell(self) -> bool:
        return self.sort in ("command", "checks")

    @property
    def title(self) -> str:
        words = list(words_of(self.anchor))
        if self.sort == "checks":
            words = ["test a change", f"in {self.project}" if self.project else ""]
        elif self.sort == "repair":
            words = ["troubleshoot", *(words[1:] if len(words) > 1 and words[0].isascii() else words)]
        elif self.sort == "command":
            words = _command_words(self.anchor.split())
        title = " ".join(filter(None, words))
        return title[:1].upper() + title[1:]

    @property
    def name(self) -> str:
        return slug(self.title) or self.id


class Part(Struct, frozen=True, array_like=True):
    """A run's part in a job."""

    job: Job
    ends: bool
    """Whether the run's work ended with it. A move that no run ends with is only ever a step of something else."""


def parts_of(run: Run, moves: Sequence[Move]) -> tuple[Part, ...]:
    """The jobs that the run did. A single call is no procedure, and does none."""
    if len({move.name for move in moves}) < 2:
        return ()
    return (*_tool_parts(run, moves), *_shell_parts(run, moves))


def is_check(move: Move) -> bool:
    return bool(move.command) and move.acts and "/" not in move.name.partition(" ")[2] and _checks(move.name)


def _checks(name: str) -> bool:
    return CHECK_WORD.search(name) is not None and not re.match(r"git |gh |glab ", name)


def _tool_parts(run: Run, moves: Sequence[Move]) -> list[Part]:
    tools = [move for move in moves if not move.command and move.name != EDIT]
    main = [move for move in tools if not is_a(INCIDENTAL_TOOL, move.name)]
    acts = [move for move in main if move.acts]
    changes = [move for move in acts if not is_a(HANDOVER_TOOL, move.name)]
    if changes and TROUBLE.search(run.task):
        last = max(index for index, move in enumerate(main) if move is changes[-1])
        if probes := [move.name for move in main[last:] if is_a(PROBE_TOOL, move.name)]:
            return [Part(Job("repair", probes[-1]), ends=True)]
    if acts := changes or acts:
        return _ending_with_last([Job("action", move.name) for move in acts])
    return [Part(Job("lookup", main[-1].name), ends=True)] if main and len(tools) == len(moves) else []


def _shell_parts(run: Run, moves: Sequence[Move]) -> list[Part]:
    acts = [move for move in moves if move.command and move.acts]
    own = [move.name for move in acts if not is_check(move) and not EVERYDAY_COMMAND.fullmatch(move.name)]
    parts = _ending_with_last([Job("command", name, run.project) for name in own])
    checks = {move.name for move in acts if is_check(move)}
    edited = any(move.name == EDIT for move in moves)
    if checks and (edited or not own):
        parts.append(Part(Job("checks", project=run.project), ends=True))
    return parts


def _ending_with_last(jobs: list[Job]) -> list[Part]:
    return [Part(job, ends=job == jobs[-1]) for job in dict.fromkeys(jobs)]


def _command_words(words: list[str]) -> list[str]:
    """`docker compose up` as "up compose with docker" would not do, so only a plain verb is moved to the front."""
    if method := next((word for word in words if METHOD.fullmatch(word)), ""):
        *owners, thing = words[-1].split("/") if words[-1] != method else ["request"]
        return [method.lower(), *(owner.removesuffix("s") for owner in owners), thing, "with", words[0]]
    program, *verbs = (word for word in words if word != "run")
    if not verbs:
        return ["run", *words_of(re.sub(r"^.*/|\.\w+$", "", program))]
    first = re.fullmatch(r"create|edit|merge|close|delete|add|upload|restart|comment|review", verbs[-1])
    return [*(reversed(verbs) if first else verbs), "with", program]
