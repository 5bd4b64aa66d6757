"""A segment: some cards, indexed together and never changed after."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from skillx.search import keywords
from skillx.search.analysis import terms
from skillx.search.documents import Document
from skillx.search.encoders import Encoder, Floats
from skillx.search.keywords import FIELDS, Postings
from skillx.search.results import Brief
from skillx.search.sealed import Files, seal, unseal


class Detail(msgspec.Struct, frozen=True, array_like=True):
    """What is read only of the few cards that rank well."""

    brief: Brief
    head: str
    phrasings: tuple[str, ...]


class Columns(msgspec.Struct, frozen=True):
    """One entry for each card."""

    is_skill: list[bool]
    lengths: list[list[int]]
    """In terms, for each field."""
    ends: list[int]
    """Where its `Detail` ends in the file of details."""
    has_pitfalls: list[bool]


_details = msgspec.msgpack.Decoder(Detail)


class Segment:
    def __init__(self, files: Files, postings: Postings) -> None:
        self.postings = postings
        self.columns = msgspec.msgpack.decode(files["columns"], type=Columns)
        self.vectors: Floats = np.frombuffer(files["vectors"], np.float32).reshape(len(FIELDS), len(self), -1)
        self._details = files["details"]

    def __len__(self) -> int:
        return len(self.columns.ends)

    def detail(self, row: int) -> Detail:
        ends = self.columns.ends
        return _details.decode(self._details[ends[row - 1] if row else 0 : ends[row]])


def build(documents: Sequence[Document], encoder: Encoder | None, folder: Path | None) -> Segment:
    """Index at least one document: into a new folder, or with none in memory."""
    texts = {"head": [document.head for document in documents], "whole": [document.whole for document in documents]}
    found = [{field: terms(texts[field][row]) for field in FIELDS} for row in range(len(documents))]
    details = [msgspec.msgpack.encode(Detail(d.brief, d.head, d.phrasings)) for d in documents]
    columns = Columns(
        is_skill=[document.brief.kind == "skill" for document in documents],
        lengths=[[len(card[field]) for card in found] for field in FIELDS],
        ends=np.cumsum(list(map(len, details))).tolist(),
        has_pitfalls=[bool(document.brief.pitfalls) for document in documents],
    )
    files = {
        "columns": msgspec.msgpack.encode(columns),
        "details": b"".join(details),
        "vectors": b"".join(encoder.encode(texts[field]).tobytes() for field in FIELDS) if encoder else b"",
    }
    if folder is None:
        return Segment(files, keywords.in_memory(found))
    folder.mkdir(mode=0o700)
    keywords.write_index(folder, found)
    seal(folder, files)
    return Segment(files, keywords.open_index(folder))


def load(folder: Path) -> Segment | None:
    """The segment in a folder; None if it is damaged or gone."""
    try:
        return Segment(files, keywords.open_index(folder)) if (files := unseal(folder)) else None
    except OSError:
        return None
