"""What the hook has no time for: ingesting the conversations that have ended, and bringing the index up to date."""

import sys
from pathlib import Path

import msgspec

from skillx.agents.conversations import Conversation, Source, drop_old, gone_quiet
from skillx.agents.hook import Progress, logging_faults
from skillx.cards.library import Library
from skillx.errors import SkillXError


def catch_up(library: Library, ended: str = "") -> None:
    """A conversation that could not be recorded stays unread, and is tried again after another."""
    progress = Progress("the end of a conversation", library)
    for conversation in dict.fromkeys([Conversation(library, ended)] * bool(ended) + gone_quiet(library)):
        with logging_faults(progress):
            _ingest(conversation)
    with logging_faults(Progress("indexing", library)):
        from skillx.search.searcher import Searcher  # Inside the guard, so that a broken install is logged too.

        Searcher(library, download=False).refresh()
        drop_old(library)


def _ingest(conversation: Conversation) -> None:
    from skillx.agents import journal
    from skillx.lifecycle.ingest import Options, ingest, ingest_runs

    try:
        source = msgspec.json.decode(conversation.unread.read_bytes(), type=Source)
    except FileNotFoundError:
        return  # Another process has read it.
    refused = []
    if entries := journal.entries(conversation):
        ingest_runs(conversation.library, journal.runs_from(source, entries), quietly=True)
        for path in [*entries, conversation.folder / "request"]:
            path.unlink(missing_ok=True)
    elif source.transcript:
        refused = ingest(conversation.library, [Path(source.transcript)], Options(quietly=True)).refused
    conversation.unread.unlink(missing_ok=True)
    if refused:
        raise SkillXError(f"{refused[0].path}: {refused[0].reason}")


if __name__ == "__main__":
    catch_up(Library(Path(sys.argv[1])), sys.argv[2])
