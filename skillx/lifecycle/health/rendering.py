"""The report as text, as Markdown, and as one HTML page that loads nothing and runs no script."""

import re
from typing import Literal

from skillx.cards.quoting import one_line
from skillx.evidence.confidence import WITHHELD_UNDER
from skillx.evidence.trials import MIN_RUNS
from skillx.lifecycle.health.report import Report
from skillx.templating import render

Format = Literal["text", "markdown", "html"]
TEMPLATES = {"text": "health/report.txt", "markdown": "health/report.md", "html": "health/report.html"}
MAX_ROWS = 50  # A pull request's body is limited in length, and so is a reader's patience. JSON and HTML have all.


def rendered(report: Report, form: Format) -> str:
    return render(
        TEMPLATES[form],
        report=report,
        active=[card for card in report.cards if card.is_active],
        quiet=[card for card in report.cards if not card.is_active],
        figure=figure,
        axis_top=_axis_top,
        plain=_as_markdown if form == "markdown" else one_line,
        max_rows=MAX_ROWS,
        min_runs=MIN_RUNS,
        threshold=WITHHELD_UNDER,
    )


def figure(value: float | None, measure: str = "") -> str:
    if value is None:
        return "–"
    return f"{value:.0%}" if measure == "success" else f"{value:.1f}" if measure == "calls" else f"{value:,.0f}"


def _axis_top(highest: int) -> int:
    """A round, even number that no bar passes."""
    step = 10 ** max(0, len(str(highest)) - 1)
    return int(next(top * step for top in (2, 4, 6, 8, 10) if top * step >= highest))


def _as_markdown(text: str) -> str:
    """Text in which no markup, link, table cell or mention comes alive."""
    return re.sub(r"[\\`*_\[\]<>|&~$@#]|:(?=//)|(?<=www)\.", lambda mark: f"&#{ord(mark[0])};", one_line(text))
