"""A segment: some cards, indexed together and never changed after."""

from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from skillx.search import keywords
from skillx.search.boundaries import Bounds
from skillx.search.encoders import Floats
from skillx.search.keywords import FIELDS, Postings
from skillx.search.results import Brief
from skillx.search.sealed import Files, unseal

Label = Literal["symptoms", "commands", "skills"]


class Detail(msgspec.Struct, frozen=True, array_like=True):
    """What is read only of the few cards that rank well."""

    brief: Brief
    wording: str
    head_wording: str
    """Of the head and the phrasings."""
    name_words: frozenset[str]
    size: int
    """Its distinct terms."""
    bounds: Bounds
    tokens: bytes
    """Its first distinct tokens in a static model."""


class Columns(msgspec.Struct, frozen=True):
    """One entry for each card."""

    is_skill: list[bool]
    lengths: list[list[int]]
    """In terms, for each field."""
    ends: list[int]
    """Where its `Detail` ends in the file of details."""


_details = msgspec.msgpack.Decoder(Detail)


class Segment:
    def __init__(self, files: Files, postings: Postings) -> None:
        self.postings = postings
        self.columns = msgspec.msgpack.decode(files["columns"], type=Columns)
        self.vectors: Floats = np.frombuffer(files["vectors"], np.float32).reshape(len(FIELDS), len(self), -1)
        self._files = files

    def __len__(self) -> int:
        return len(self.columns.ends)

    def detail(self, row: int) -> Detail:
        ends = self.columns.ends
        return _details.decode(self._files["details"][ends[row - 1] if row else 0 : ends[row]])

    def labels(self, label: Label) -> list[tuple[str, int]]:
        return msgspec.msgpack.decode(self._files[label], type=list[tuple[str, int]])


def load(folder: Path) -> Segment | None:
    """The segment in a folder; None if it is damaged or gone."""
    try:
        return Segment(files, keywords.open_index(folder)) if (files := unseal(folder)) else None
    except OSError:
        return None
