"""What the evidence says that a card should hold, line by line."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec import Struct, structs

from skillx.cards.model import STEP_TOOL, Line, Section, parse_pitfall
from skillx.cards.quoting import block
from skillx.cards.rendering import Draft
from skillx.distill.commands import name_in
from skillx.keys import key_of


class Claim(NamedTuple):
    """A line, and the runs that it comes from."""

    section: Section
    line: Line
    runs: tuple[str, ...]
    held: Mapping[str, bool] | None = None
    """For a fix or a refusal: whether it held in each run, which counts in place of the runs' outcomes."""

    @property
    def topic(self) -> str:
        return topic_of(self.section, self.line)


class Proposal(Struct, frozen=True, kw_only=True):
    head: Draft
    """All but the sections."""
    claims: tuple[Claim, ...] = ()
    spare: tuple[Claim, ...] = ()
    """Lines that are as true but less telling. An older version of the card may hold them."""
    support: Mapping[str, bool | None]
    """Its runs. For an experience, each with whether the advice held there."""
    dictated: bool = False
    """Whether it repeats a command that a tool's output spelled out."""
    requests: tuple[str, ...] = ()
    """What search should learn of how the job is asked for."""

    @property
    def draft(self) -> Draft:
        return structs.replace(self.head, sections=by_section(self.claims))


def by_section(claims: Iterable[Claim]) -> dict[Section, list[Line]]:
    sections: dict[Section, list[Line]] = {}
    for claim in claims:
        sections.setdefault(claim.section, []).append(claim.line)
    return sections


def topic_of(section: Section, line: Line) -> str:
    """What a line is about: a step's tool, a pitfall's symptom, what a boundary points to, or else its words."""
    if section == "pitfalls":
        return parse_pitfall(line.text).key
    if section == "steps" and (tool := re.search(STEP_TOOL, line.text)):
        return key_of("step", name_in(tool[1].strip()))
    if section == "not_for" and (names := re.findall(r"`([^`]+)`", line.text)):
        return key_of("not for", names[-1])
    return Line(block(line.text)).key
