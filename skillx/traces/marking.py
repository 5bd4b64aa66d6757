"""The mark round all that SkillX hands to an agent. Ingest leaves marked text out, and credits the cards it names."""

import re
from collections.abc import Iterable


def marked(text: str, cards: Iterable[str] = ()) -> str:
    """Nothing in the text or a name can end the mark early. No text needs no mark."""
    names = " ".join(dict.fromkeys(re.sub(r"[^\w.-]", "-", name) for name in cards))
    return text and f'<skillx cards="{names}">\n{text.replace("</skillx", "< /skillx")}\n</skillx>'
