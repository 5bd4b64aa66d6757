"""The options that many commands share."""

from pathlib import Path
from typing import Annotated

import typer

LibraryOption = Annotated[
    Path | None,
    typer.Option("--library", metavar="DIR", show_default=False, help="The folder of cards. Default: the nearest one."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")]
NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="The card's name, or its folder in the library.")]
