"""A card with the files of its folder, screened on its way to or from strangers."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from skillx.cards.layout import ARCHIVE, CANDIDATE, LIVE, SKIPPED_FOLDERS, place_of
from skillx.cards.library import MAX_CARD_BYTES, Library
from skillx.cards.model import Card
from skillx.cards.reading import decode, parse_card
from skillx.errors import SkillXError
from skillx.review.gate import dangers
from skillx.review.pairs import Relation, find_pairs

MAX_FILES = 200  # The largest public skills have some dozens.


class Parcel(NamedTuple):
    card: Card
    files: dict[str, bytes]
    """The other files of a skill's folder, by their paths in it."""


class Moved(NamedTuple):
    """What became of one card."""

    name: str
    change: str
    note: str = ""


def screened(source: Library, card: Card, own: Library) -> Parcel:
    """Raises `SkillXError` for a secret, an attack or a file that cannot be read for them. `own` has the settings."""
    files = _files_of(source, card)
    found = [f"{card.path}, {danger}" for danger in dangers(own, card)]
    for name, content in files.items():
        path = f"{place_of(card.path).home}/{name}"
        try:
            text = decode(content)
        except SkillXError as error:
            raise SkillXError(
                f"{path} is not text, so it cannot be screened. Move it out of the skill's folder."
            ) from error
        found += [f"{path}, {danger}" for danger in dangers(own, _as_card(text, card))]
    if found:
        raise SkillXError(" ".join(found[:3]))
    return Parcel(card, files)


def linked(cards: Iterable[Card], among: Iterable[Card]) -> list[Card]:
    """Some cards and all that they refer to, each skill before the cards that name it."""
    by_name = {card.name: card for card in among if card.status == "live"}
    found = list(cards)
    for card in found:
        found += [
            by_name[name] for name in dict.fromkeys(card.skill_refs) if name in by_name and by_name[name] not in found
        ]
    return sorted(reversed(found), key=lambda card: card.kind == "experience")


def relatives(card: Card, among: Iterable[Card]) -> list[tuple[Card, Relation]]:
    """The cards of another library that teach the same lesson or its opposite, closest first."""
    others = {other.path: other for other in among}
    guest = replace(card, status="live", path=f".guest/{card.path}")
    pairs = (pair for pair in find_pairs([guest, *others.values()]) if guest.path in (pair.a.path, pair.b.path))
    return [(others.get(pair.a.path) or others[pair.b.path], pair.relation) for pair in pairs]


def same_card(card: Card, other: Card) -> bool:
    """Whether two libraries hold one card. An id that is only a folder's name does not show that."""
    return card.revision == other.revision or (card.id == other.id and "skillx_id" in card.fields)


def _as_card(text: str, owner: Card) -> Card:
    """Any text as the body of a card, so that doctor's rules can read it."""
    return replace(parse_card("text", owner.path), text=text, body=text)


def _files_of(library: Library, card: Card) -> dict[str, bytes]:
    place = place_of(card.path)
    if place.single or not place.home:
        return {}
    files, folder = {}, library.file(place.home)
    for path in sorted(folder.rglob("*")):
        name = PurePosixPath(path.relative_to(folder).as_posix())
        is_version = str(name).lower() in (LIVE.lower(), CANDIDATE) or name.parts[0] == ARCHIVE
        if is_version or path.is_dir() or any(part.startswith(".") or part in SKIPPED_FOLDERS for part in name.parts):
            continue
        if name.name.lower() == LIVE.lower():
            raise SkillXError(f"{place.home}/{name}: a skill inside a skill would be loaded with no review.")
        if len(files) == MAX_FILES or path.stat().st_size > MAX_CARD_BYTES:
            raise SkillXError(f"{place.home} is over the limit of {MAX_FILES} files of {MAX_CARD_BYTES:,} bytes each.")
        files[str(name)] = library.file(f"{place.home}/{name}").read_bytes()
    return files
