"""What a user told the agent about how to work: "use pnpm here", "never amend a pushed commit"."""

import re
from collections.abc import Iterator

from skillx.distill.pitfalls.model import Correction
from skillx.search.analysis import is_meaningful, stem, words
from skillx.traces.actions import Action
from skillx.traces.model import Run, Turn

MAX_TURN_CHARS = 600  # A longer turn is a specification or a paste, whose imperatives are about one task.
MAX_RULE_CHARS = 120
NEAR = 8  # Actions before and after a correction that it can be about.

NAME = r"`?([A-Za-z][\w./:-]*\w(?: [a-z][\w:-]*(?=`))*)`?"
OPENING = r"(?i)^(?:(?:no|nope|wait|hey|ok|okay|and|but|also|again|please|pls|remember(?: to)?|we|you should|just)\b[ ,:!-]*|[不别]?对?[，,] ?|请|我们|记得|记住)*"
PREFERS = re.compile(rf"(?i)(?:\b(?:use|uses|using|run|prefer|switch to|with)|(?<![不别要])用) ?{NAME}")
FORBIDS = re.compile(r"(?i)(?:don['’]?t|do not|never|stop)\b|不要|别|不许|禁止")
STANDING = re.compile(
    r"(?i)^(?:always|never(?! mind))\b|\b(?:from now on|in (?:the )?future|in this (?:repo|repository|project|codebase))\b"
    r"|以后|今后|总是|永远|一律|每次都"
)
JUST_NOW = re.compile(
    r"(?i)\b(?:yet|for now|this time|right now|anything|it|that|them|these|those)\b|[?？]|先|暂时|这次"
)
PARTICULAR = re.compile(r"\d{3}|<\w+>|://|\w/\w+/\w")
EMPHASIS = frozenset(
    {"alway", "never", "don", "t", "dont", "pleas", "stop", "ever", "futur", "repo", "project", "use", "run"}
)


def corrections_in(run: Run, actions: list[Action]) -> Iterator[Correction]:
    turns = [(at, e.text) for at, e in enumerate(run.events) if isinstance(e, Turn) and e.role == "user"]
    seen = set()
    for at, text in turns if run.task in (text for _, text in turns) else [(-1, run.task), *turns]:
        for sentence in re.split(r"(?<=[.!?])\s+|[\n。！；]", text) if len(text) <= MAX_TURN_CHARS else ():
            if len(sentence) > MAX_RULE_CHARS or not any(p.search(sentence) for p in (PREFERS, FORBIDS, STANDING)):
                continue
            before = [action for action in actions if action.event < at][-NEAR:]
            after = [action for action in actions if action.event > at][:NEAR]
            found = _choice(sentence, before, after) or _rule(
                re.sub(OPENING, "", sentence).strip(" .!"), before, after, run
            )
            if found and found.key not in seen:
                seen.add(found.key)
                yield found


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
            program = left.signature.split()[0]
            if program in re.findall(r"[\w./-]*\w", sentence, re.ASCII) or (
                verbs and verbs == left.signature.split()[1:][-1:]
            ):
                return Correction(f"use {name}", use=name, avoid=program, held=taken.status == "ok")
        if re.search(r"(?i)\b(?:here|instead|not)\b|这里|不是|而不", sentence) and before:
            return Correction(f"use {name}", use=name, held=taken.status == "ok")
    return None


def _rule(sentence: str, before: list[Action], after: list[Action], run: Run) -> Correction | None:
    """A wish that is meant to last, or a ban on a command that the agent had just run."""
    if JUST_NOW.search(sentence) or PARTICULAR.search(sentence):
        return None
    forbids, telling = bool(FORBIDS.match(sentence)), [word for word in words(sentence) if is_meaningful(word)]
    banned = (
        {a.signature for a in before if a.command and a.effect == "act" and _is_meant(a, sentence)}
        if forbids
        else set()
    )
    if not (banned or (STANDING.search(sentence) and not re.match(r"(?i)(?:i|it|this|that|the|my)\b|我", sentence))):
        return None
    gist = sorted(set(map(stem, telling)) - EMPHASIS)
    obeyed = not any(action.signature in banned and _is_meant(action, sentence) for action in after)
    held = obeyed and run.verified and run.outcome == "success"
    return Correction(" ".join(["never" if forbids else "always", *gist]), sentence, held=held) if gist else None


def _is_named(action: Action, name: str) -> bool:
    typed = " ".join(action.command.words[:4]) if action.command else action.signature
    return any(f"{text} ".startswith(f"{name} ") for text in (action.signature, typed))


def _is_meant(action: Action, sentence: str) -> bool:
    """Whether a sentence names a command's verb or one of its long options."""
    options = [word.strip("-") for word in (action.command.argv if action.command else ()) if word.startswith("--")]
    return any(
        word in re.findall(r"[a-z][\w-]*", sentence.lower(), re.ASCII)
        for word in [action.signature.split()[-1], *options]
    )
