"""Commands that find cards, and that measure and tune the finding."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from skillx.cli.options import JsonOption, LibraryOption
from skillx.cli.output import notice, say, say_json


def search_command(
    query: Annotated[list[str] | None, typer.Argument()] = None,
    error: Annotated[str | None, typer.Option()] = None,
    project: Annotated[str | None, typer.Option()] = None,
    library: LibraryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the cards for a task, or the fix for an error."""
    from skillx.cards.library import Library
    from skillx.git import project_at
    from skillx.search.prompt import render_prompt
    from skillx.search.results import Options
    from skillx.search.searcher import Searcher

    searcher, options = Searcher(Library.find(library)), Options(project=project or project_at(Path.cwd()))
    for line in searcher.notices:
        notice(line)
    if error is not None:
        remedies = searcher.errors(sys.stdin.read() if error == "-" else error, options)
        keys = ("tool", "symptom", "fix", "seen", "fixed")
        say_json({"hits": [{"name": r.card.name} | {key: getattr(r, key) for key in keys} for r in remedies]})
        return
    hits = searcher.search(" ".join(query or ()), options).hits
    keys = ("name", "kind", "status", "description", "path")
    rows = [
        {key: getattr(h.card, key) for key in keys} | {"score": h.score, "steps": [s._asdict() for s in h.card.steps]}
        for h in hits
    ]
    say_json({"hits": rows, "prompt": render_prompt(hits)}) if as_json else say(render_prompt(hits))
