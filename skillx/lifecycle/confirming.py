"""A confirmed use teaches a card the request that it served."""

import re
from collections.abc import Iterable

from skillx.cards.library import Library
from skillx.cards.model import Card
from skillx.evidence.phrasings import teach
from skillx.traces.model import Run


def confirm(library: Library, uses: Iterable[tuple[Card, Run]]) -> None:
    """Teach each card its masked run's request."""
    teach(library, [(card, [re.sub(r"\S*\d\S*", "<value>", run.task)]) for card, run in uses])
