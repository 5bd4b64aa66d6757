"""Which jobs a run did. The answer depends on that run alone, so no order of ingesting can change it."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Literal

from msgspec import Struct

from skillx.cards.layout import slug
from skillx.cards.rendering import is_chinese
from skillx.distill.commands import METHOD
from skillx.distill.moves import EDIT, MAX_TURN_CHARS, Move, user_turns
from skillx.distill.vocabulary import (
    CHECK_WORD,
    EVERYDAY_COMMAND,
    HANDOVER_TOOL,
    INCIDENTAL_TOOL,
    OUTWARD_COMMAND,
    PROBE_TOOL,
    QUESTION,
    SMALL_TALK,
    TROUBLE,
    is_a,
    words_of,
)
from skillx.keys import key_of
from skillx.search.analysis import terms
from skillx.traces.model import Run

MAX_ORDER_CHARS = 300  # A longer turn is a report or a plan, in which any word may turn up.
ACRONYMS = frozenset({"api", "ci", "csv", "db", "dns", "id", "mr", "pdf", "pr", "sql", "url"})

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
        elif server := re.match(r"mcp__([A-Za-z]+).*__", self.anchor):
            words += ["in", server[1]] if server[1].lower() not in words else []
        title = " ".join(word.upper() if word in ACRONYMS else word for word in words if word)
        return title[:1].upper() + title[1:]

    @property
    def name(self) -> str:
        return slug(self.title) or self.id

    @property
    def terms(self) -> frozenset[str]:
        """What a request for it might say. A program's own name says nothing of which of its commands is meant."""
        return (
            frozenset(terms(self.title.partition(" with ")[0] if self.in_shell else self.title)) - SMALL_TALK - {"run"}
        )


class Part(Struct, frozen=True, array_like=True):
    """A run's part in a job."""

    job: Job
    ends: bool
    """Whether the run's work ended with it. A move that no run ends with is only ever a step of something else."""
    asked: bool = False
    """Whether the user named it."""
    clear: bool = False
    """Whether this run alone is worth a candidate. Chats and coding wander, so most of their jobs must recur first."""


def parts_of(run: Run, moves: Sequence[Move]) -> tuple[Part, ...]:
    """The jobs that the run did. A single call is no procedure, and does none."""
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
    trouble = TROUBLE.search(run.task[:MAX_TURN_CHARS])
    if len({move.name for move in tools}) < 2 or not main:
        return []
    said = frozenset(terms(" ".join(turn[:MAX_TURN_CHARS] for turn in user_turns(run))))
    coding = len(tools) < len(moves)
    if acts and trouble and (probe := _probe(run, main, changes)):
        return [Part(Job("repair", probe), ends=True, clear=not coding)]
    if acts := changes or acts:
        return _parts([Job("action", move.name) for move in acts], said, clear=not coding)
    # A chat may end on any question, so there the last look is its job only if the user came to ask about that.
    job = Job("lookup", main[-1].name)
    wondered = QUESTION.search(run.task[:MAX_TURN_CHARS]) and (said & job.terms or is_chinese(run.task))
    aimless = main[-1].turn > 1 and (trouble or not wondered)
    return [] if aimless or coding else [Part(job, ends=True, clear=main[-1].turn <= 1)]


def _probe(run: Run, moves: Sequence[Move], changes: Sequence[Move]) -> str:
    """The probe by which a trouble is known: the one that the request names, else the one after the last change."""
    probes = [move for move in moves if is_a(PROBE_TOOL, move.name)]
    asked = set(terms(run.task[:MAX_TURN_CHARS]))
    named = [move for move in probes if asked.issuperset(terms(" ".join(words_of(move.name)[1:] or [move.name])))]
    last = max((place for place, move in enumerate(moves) if changes and move is changes[-1]), default=len(moves))
    closing = [move for move in moves[last:] if move in probes]
    return next((move.name for move in reversed(named or closing)), "")


def _shell_parts(run: Run, moves: Sequence[Move]) -> list[Part]:
    acts = [move for move in moves if move.command and move.acts]
    own = [move.name for move in acts if not is_check(move) and not EVERYDAY_COMMAND.fullmatch(move.name)]
    orders = [turn for turn in user_turns(run) if len(turn) <= MAX_ORDER_CHARS]
    said = frozenset(terms(" ".join(orders))) if own else frozenset()
    # Once files are being edited, a command that was not asked for and sends nothing out is an experiment.
    early = {move.name for move in takewhile(lambda move: move.name != EDIT, moves)}
    edited = any(move.name == EDIT for move in moves)
    jobs = [
        job
        for job in (Job("command", name, run.project) for name in own)
        if job.terms & said
        or OUTWARD_COMMAND.fullmatch(job.anchor)
        or (job.anchor == own[-1] and job.anchor in early and (orders or not edited))
    ]
    several = len({move.name for move in moves if move.command}) > 1
    parts = _parts(jobs, said, clear=run.verified and not edited) if several else []
    # One well-known test runner is no procedure. Several checks are, and so is a runner of the project's own.
    checks = {move.name for move in acts if is_check(move)}
    if (len(checks) > 1 or "/" in "".join(checks)) and (edited or not jobs):
        parts.append(
            Part(Job("checks", project=run.project), ends=True, clear=run.verified and len(acts) == len(run.calls))
        )
    return parts


def _parts(jobs: list[Job], said: frozenset[str], *, clear: bool) -> list[Part]:
    """A run's work ends with the last change that was asked for in so many words, or else with its last one."""
    asked = [job for job in jobs if job.terms and job.terms <= said]
    return [Part(job, job == (asked or jobs)[-1], job in asked, clear) for job in dict.fromkeys(jobs)]


def _command_words(words: list[str]) -> list[str]:
    """A command as a phrase: "create PR with gh". Where no verb can lead it, as in `docker compose up`, it is run."""
    if method := next((word for word in words if METHOD.fullmatch(word)), ""):
        *owners, thing = words[-1].split("/") if words[-1] != method else ["request"]
        return [method.lower(), *(owner.removesuffix("s") for owner in owners), thing, "with", words[0]]
    program, *verbs = (word for word in words if word != "run")
    if not verbs:
        return ["run", *words_of(re.sub(r"^.*/|\.\w+$", "", program))]
    if verbs[-1] == "comment":
        return ["comment on", *verbs[:-1], "with", program]
    if len(verbs) > 1 and not re.fullmatch(r"create|edit|merge|close|delete|add|upload|restart|review", verbs[-1]):
        return ["run", program, *verbs]
    return [*reversed(verbs), "with", program]
