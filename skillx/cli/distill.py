"""The command that distils, and the report of what became of each card."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from skillx.cli.options import DryRunOption, JsonOption, LibraryOption
from skillx.cli.output import counted, say, say_json

if TYPE_CHECKING:
    from skillx.cards.library import Library
    from skillx.lifecycle.explaining import Reason
    from skillx.lifecycle.learning import CardReport

COLORS = {"live": "green", "candidate": "yellow"}
SHOWN_RUNS = 3


def distill_command(library: LibraryOption = None, dry_run: DryRunOption = False, as_json: JsonOption = False) -> None:
    """Distil all ingested runs again: write out waiting drafts, add up other clones' evidence, settle clashes."""
    from skillx.cards.library import Library
    from skillx.lifecycle.learning import distill

    found = Library.find(library)
    reports = distill(found, dry_run=dry_run)
    if as_json:
        say_json({"cards": reports})
    elif reports:
        print_reports(found, reports, dry_run=dry_run)
    else:
        say("The cards already say all that the runs show. Add runs with: skillx ingest PATH")


def print_reports(library: "Library", reports: Sequence["CardReport"], *, dry_run: bool = False) -> None:
    """One line for each card, and then what to do next."""
    width = max((len(report.name) for report in reports), default=0)
    for report in reports:
        facts = "; ".join([f"{report.change}, seen {report.seen}, verified {report.verified}", *_needs(report)])
        say(f"{report.status:<9}  {report.name:<{width}}  {facts}", COLORS.get(report.status))
    left = [report for report in reports if report.change != "removed"]
    if dry_run:
        say("Nothing was written. Run it again without --dry-run to make these changes.")
    elif any(report.change == "resolved" for report in reports):
        say(f"Finish the merge with: git add {library.root}")
    elif left:
        first = min(left, key=lambda report: (report.change == "strengthened", not report.waits))
        then = f"; make it live with: skillx promote {first.name}" if first.status == "candidate" else ""
        say(f"Review it with: skillx show {first.name} --why{then}")


def _needs(report: "CardReport") -> list[str]:
    from skillx.distill.study import PROOF

    if report.status != "candidate" or report.change == "removed":
        return []
    missing = PROOF - report.verified
    runs = [f"{missing} more verified run{'s' * (missing > 1)}"] if missing > 0 else []
    lacks = [f"lacks {', '.join([*runs, *report.lacks])}"] if runs or report.lacks else []
    return lacks + [f"waits for a person: {reason}" for reason in report.waits[:1]]


def print_reasons(reasons: Sequence["Reason"]) -> None:
    """Each line of a card, with its evidence under it."""
    for reason in reasons:
        say(f"{reason.line:>4}  {reason.text}")
        if reason.runs:
            more = ", ..." if len(reason.runs) > SHOWN_RUNS else ""
            examples = ", ".join(run[:8] for run in reason.runs[:SHOWN_RUNS]) + more
            source = f"{counted(len(reason.runs), 'run')}, {reason.verified} verified ({examples})"
        else:
            source = "no run on this machine shows it"
        say(f"      {'distilled' if reason.author == 'skillx' else 'written by a person'}: {source}", "cyan")
