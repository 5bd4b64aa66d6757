"""What a user told the agent about how to work: "use pnpm here", "never amend a pushed commit"."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from skillx.distill.pitfalls.model import Correction
from skillx.keys import key_of
from skillx.search.analysis import terms
from skillx.traces.actions import Action
from skillx.traces.model import Run, Turn

MAX_TURN_CHARS = 400  # A longer turn is a specification or a paste, whose imperatives are about one task.
MAX_RULE_CHARS = 120
RETYPED_CHARS = (
    100  # Nobody types this much twice alike: the same long turn again is a template, or a program speaking.
)
NEAR = 8  # Actions before and after a correction that it can be about.

NAME = r"`?([A-Za-z][\w./:-]*\w(?: [a-z][\w:-]*(?=`))*)`?"
OPENING = re.compile(
    r"(?i)^(?:(?:no|nope|wait|hey|ok|okay|and|but|also|again|please|pls|remember(?: to)?|we|you|should|just)\b[ ,:!-]*"
    r"|不对?[，,] ?|请|我们|记得|记住)*"
)
PREFERS = re.compile(rf"(?i)(?:\b(?:use|uses|using|run|prefer|switch to|with)|(?<![不别要])用) ?{NAME}")
FORBIDS = re.compile(r"(?i)(?:don['’]?t|do not|never(?! mind))\b|不要|别|不许|禁止")
STANDING = re.compile(
    r"(?i)(?:always|never(?! mind)|from now on|in (?:the )?future|going forward)\b|以后|今后|总是|永远|一律|每次都"
)
JUST_NOW = re.compile(
    r"(?i)\b(?:yet|for now|right now|anything|it|this(?! (?:repo|project|codebase))|that|them|these|those)\b"
    r"|[?？]|先|暂时|这次"
)
PARTICULAR = re.compile(r"\d|<\w+>|://|\w/\w+/\w")
EMPHASIS = frozenset({"alway", "never", "don", "t", "dont", "pleas", "ever", "futur", "repo", "project", "use", "run"})


def corrections_in(run: Run, actions: list[Action]) -> Iterator[Correction]:
    turns = [(at, e.text) for at, e in enumerate(run.events) if isinstance(e, Turn) and e.role == "user"]
    seen = set()
    for at, text in turns if run.task in (text for _, text in turns) else [(-1, run.task), *turns]:
        for sentence in re.split(r"(?<=[.!?])\s+|[\n。！；]", text) if len(text) <= MAX_TURN_CHARS else ():
            wish = OPENING.sub("", sentence[:MAX_RULE_CHARS]).strip(" .!")
            if len(sentence) > MAX_RULE_CHARS or not (
                PREFERS.search(wish) or FORBIDS.match(wish) or STANDING.match(wish)
            ):
                continue
            before = [action for action in actions if action.event < at][-NEAR:]
            after = [action for action in actions if action.event > at][:NEAR]
            found = _choice(sentence, before, after) or _rule(wish, sentence, before, after, run)
            if found and found.key not in seen:
                seen.add(found.key)
                yield replace(found, template=key_of(re.sub(r"\d", "", text)) if len(text) > RETYPED_CHARS else "")


def _choice(sentence: str, before: list[Action], after: list[Action]) -> Correction | None:
    """The user named a program, and the agent took it up in place of the one that it had used."""
    for preferred in PREFERS.finditer(sentence):
        name = preferred[1]
        taken = next((action for action in after if _is_named(action, name)), None)
        if (
            taken is None
            or FORBIDS.search(sentence[: preferred.start()][-8:])
            or any(_is_named(a, name) for a in before[-1:])
        ):
            continue
        verbs = taken.signature.split()[1:][-1:]
        for left in reversed([action for action in before if action.effect != "edit" and not _is_named(action, name)]):
            program = left.signature.partition(" ")[0]
            if program in re.findall(r"[\w./-]*\w", sentence, re.ASCII) or (
                verbs and verbs == left.signature.split()[1:][-1:]
            ):
                return Correction(f"use {name}", use=name, avoid=program, held=taken.status == "ok")
        if re.search(r"(?i)\b(?:here|instead|not)\b|这里|不是|而不", sentence) and before:
            return Correction(f"use {name}", use=name, held=taken.status == "ok")
    return None


def _rule(wish: str, sentence: str, before: list[Action], after: list[Action], run: Run) -> Correction | None:
    """A wish that is meant to last, or a ban on how the agent had just gone about a project's files."""
    forbids = bool(FORBIDS.match(wish)) and not re.search(r"(?i)\b(?:we|you) (?:don|do not)", sentence)
    at_work = any(action.effect == "edit" or (action.command and action.effect == "act") for action in before)
    if JUST_NOW.search(wish) or PARTICULAR.search(wish) or not (STANDING.match(wish) or (forbids and at_work)):
        return None
    gist = sorted(set(terms(wish)) - EMPHASIS)
    obeyed = not (forbids and any(action.command and _is_meant(action, wish) for action in after))
    held = obeyed and run.verified and run.outcome == "success"
    return Correction(" ".join(["never" if forbids else "always", *gist]), wish, held=held) if gist else None


def _is_named(action: Action, name: str) -> bool:
    typed = " ".join(action.command.words[:4]) if action.command else action.signature
    return any(f"{text} ".startswith(f"{name} ") for text in (action.signature, typed))


def _is_meant(action: Action, sentence: str) -> bool:
    """Whether a sentence names a command's verb or one of its long options."""
    options = [word.strip("-") for word in (action.command.argv if action.command else ()) if word.startswith("--")]
    return any(
        word in re.findall(r"[a-z][\w-]*", sentence.lower(), re.ASCII)
        for word in [action.signature.rpartition(" ")[2], *options]
    )
