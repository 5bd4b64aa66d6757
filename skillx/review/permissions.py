"""What a skill is allowed to do."""

import re

from skillx.cards.model import Card


def allowed_tools(card: Card) -> list[str]:
    """The entries of `allowed-tools`, given as a list, with spaces or with commas."""
    given = card.fields.get("allowed_tools", "")
    return re.findall(r"[^\s,()]+(?:\([^()]*\))?", " ".join(map(str, given)) if isinstance(given, list) else str(given))
