"""Commands that keep the library true."""

from typing import Annotated

import typer

from skillx.cli.options import DryRunOption, JsonOption, LibraryOption, NameArgument
from skillx.cli.output import say, say_json, shown


def promote_command(
    name: NameArgument,
    not_for: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="Add where it does not apply.")] = None,
    failure_case: Annotated[str, typer.Option(metavar="TEXT", help="Add how it once went wrong.")] = "",
    library: LibraryOption = None,
    dry_run: DryRunOption = False,
    as_json: JsonOption = False,
) -> None:
    """Make a candidate live, on your word."""
    from skillx.cards.library import Library
    from skillx.lifecycle.promotion import promote

    found = Library.find(library)
    card = promote(found, name, not_for=not_for or (), failure_case=failure_case, dry_run=dry_run)
    if as_json:
        say_json({"name": card.name, "status": card.status, "path": found.root / card.path})
    else:
        say(f"{card.name} {'would be' if dry_run else 'is'} live: {shown(found.root / card.path)}")


def archive_command(
    name: NameArgument,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why, for the ledger.")] = "",
    library: LibraryOption = None,
    dry_run: DryRunOption = False,
    as_json: JsonOption = False,
) -> None:
    """Stop serving a card. It stays on disk."""
    from skillx.cards.library import Library
    from skillx.lifecycle.promotion import archive

    found = Library.find(library)
    card = archive(found, name, reason=reason, dry_run=dry_run)
    if as_json:
        say_json({"name": card.name, "status": card.status, "path": found.root / card.path})
    else:
        say(f"{card.name} {'would be' if dry_run else 'is'} archived. Bring it back with: skillx promote {name}")
