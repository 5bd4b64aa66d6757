"""From cards to a segment. A search that finds the index current never loads this."""

import re
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from skillx import shell
from skillx.search import keywords, symptoms
from skillx.search.analysis import is_meaningful, terms, wording, words
from skillx.search.boundaries import bounds_of
from skillx.search.documents import Document
from skillx.search.encoders import Encoder, StaticEncoder
from skillx.search.keywords import FIELDS
from skillx.search.results import Brief
from skillx.search.sealed import seal
from skillx.search.segment import Columns, Detail, Segment

MAX_TOKENS = 256  # Of a card, for near matches. Past that any word is near one of them.
# Commands that start any job, and so announce none.
COMMONPLACE = (
    r"ls|cat|cd|pwd|echo|grep|rg|find|head|tail|sed|mkdir|curl|python3?|node|(?:ba)?sh"
    r"|git (?:status|diff|log|show|add|commit|fetch|pull|push|checkout|switch|branch|stash|rev-parse)"
)


def build(documents: Sequence[Document], encoder: Encoder | None, folder: Path | None) -> Segment:
    """Index at least one document: into a new folder, or with none in memory."""
    texts = {"head": [document.head for document in documents], "whole": [document.whole for document in documents]}
    found = [{field: terms(texts[field][row]) for field in FIELDS} for row in range(len(documents))]
    pack, cards = msgspec.msgpack.encode, [document.brief for document in documents]
    details = [pack(_detail(d, len(set(card["whole"])), encoder)) for d, card in zip(documents, found, strict=True)]
    columns = Columns(
        is_skill=[card.kind == "skill" for card in cards],
        lengths=[[len(card[field]) for card in found] for field in FIELDS],
        ends=np.cumsum(list(map(len, details))).tolist(),
    )
    files = {
        "columns": pack(columns),
        "details": b"".join(details),
        "vectors": b"".join(encoder.encode(texts[field]).tobytes() for field in FIELDS) if encoder else b"",
        "symptoms": pack([(pattern, row) for row, card in enumerate(cards) for pattern in _symptoms(card)]),
        "skills": pack([(name, row) for row, card in enumerate(cards) for name in card.skill_refs]),
        "commands": pack([(command, row) for row, card in enumerate(cards) if (command := _first_command(card))]),
    }
    if folder is None:
        return Segment(files, keywords.in_memory(found))
    folder.mkdir(mode=0o700)
    keywords.write_index(folder, found)
    seal(folder, files)
    return Segment(files, keywords.open_index(folder))


def _detail(document: Document, size: int, encoder: Encoder | None) -> Detail:
    purpose = "\n".join([document.head, *document.phrasings])
    head, body = (
        (encoder.tokens(purpose), encoder.tokens(document.body[: 12 * MAX_TOKENS]))
        if isinstance(encoder, StaticEncoder)
        else ([], [])
    )
    return Detail(
        brief=document.brief,
        wording=wording(document.whole),
        head_wording=wording(purpose),
        name_words=frozenset(filter(is_meaningful, words(document.brief.name))),
        size=size,
        bounds=bounds_of(document.brief, document.head),
        tokens=np.array(list(dict.fromkeys(head + body))[:MAX_TOKENS], np.uint32).tobytes(),
        head_tokens=len(set(head)),
    )


def _symptoms(card: Brief) -> set[str]:
    return {symptoms.pattern(pitfall.symptom) for pitfall in card.pitfalls if symptoms.is_telling(pitfall)}


def _first_command(card: Brief) -> str:
    """The signature of the first command or tool that says what job has begun."""
    signatures = (command.signature for step in card.steps if step.tool for command in shell.parse(step.tool))
    return next((signature for signature in signatures if signature and not re.fullmatch(COMMONPLACE, signature)), "")
