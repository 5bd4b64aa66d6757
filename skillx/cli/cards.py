"""Commands that start and look at cards."""

from typing import Annotated

import typer

from skillx.cli.options import DryRunOption, JsonOption, LibraryOption, NameArgument
from skillx.cli.output import notice, report_problems, say, say_json, shown, table


def init_command(library: LibraryOption = None, dry_run: DryRunOption = False, as_json: JsonOption = False) -> None:
    """Start a library here."""
    from skillx.cards.library import Library
    from skillx.lifecycle.authoring import init

    found = Library.find(library)
    written = [found.root / path for path in init(found, dry_run=dry_run)]
    if as_json:
        say_json({"library": found.root, "written": written})
        return
    for path in written:
        say(f"{'Would write' if dry_run else 'Wrote'} {shown(path)}")
    say(f"The library is {shown(found.root)}. Next: skillx ingest TRACE, or skillx new NAME")


def new_command(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Lowercase letters, digits and hyphens.")],
    description: Annotated[str, typer.Option(metavar="TEXT", help="What it does, and when to use it.")] = "",
    experience: Annotated[bool, typer.Option("--experience", help="A sentence of strategy, not a skill.")] = False,
    library: LibraryOption = None,
    dry_run: DryRunOption = False,
    as_json: JsonOption = False,
) -> None:
    """Start a card by hand, as a candidate."""
    from skillx.cards.library import Library
    from skillx.lifecycle.authoring import add, blank

    found = Library.find(library)
    card = add(found, blank(name, "experience" if experience else "skill", description), dry_run=dry_run)
    path = found.root / card.path
    if as_json:
        say_json({"name": card.name, "kind": card.kind, "status": card.status, "path": path})
    else:
        say(f"{'Would write' if dry_run else 'Wrote'} {shown(path)}. Fill it in, then run: skillx promote {card.name}")


def list_command(library: LibraryOption = None, as_json: JsonOption = False) -> None:
    """List the cards, with their evidence."""
    from skillx.cards.library import Library
    from skillx.evidence.confidence import Standing, standings

    found = Library.find(library)
    contents, record = found.read(), standings(found)
    report_problems(found.root, contents.problems)
    rows = [(card, record.get(card.id, Standing())) for card in sorted(contents.current, key=lambda card: card.name)]
    if as_json:
        say_json(
            {
                "cards": [
                    {
                        "name": c.name,
                        "kind": c.kind,
                        "status": c.status,
                        "version": c.version,
                        "confidence": s.confidence,
                        "successes": s.successes,
                        "failures": s.failures,
                        "path": found.root / c.path,
                    }
                    for c, s in rows
                ]
            }
        )
    elif rows:
        table(
            ["name", "kind", "status", "confidence"],
            [[c.name, c.kind, c.status, f"{s.confidence:.2f}"] for c, s in rows],
        )
    else:
        notice(f"No cards in {shown(found.root)} yet. Next: skillx ingest TRACE, or skillx new NAME")


def show_command(name: NameArgument, library: LibraryOption = None, as_json: JsonOption = False) -> None:
    """Print a card."""
    from skillx.cards.library import Library

    card = Library.find(library).read().named(name)
    if as_json:
        say_json({"name": card.name, "text": card.text})
    else:
        say(card.text.rstrip())
