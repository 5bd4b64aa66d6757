"""The hook's standard input and output. It imports nothing that the hook does not need."""

import sys
from contextlib import suppress

from skillx.agents.hook import respond


def answer(arguments: list[str]) -> None:
    if sys.stdin and sys.stdin.isatty():
        sys.stderr.write("This reads an agent's hook event from standard input. Set it up with: skillx connect AGENT\n")
    elif sys.stdin and sys.stdout and (reply := respond(sys.stdin.buffer, arguments)):
        with suppress(OSError):  # The agent has stopped listening.
            sys.stdout.buffer.write(reply)
            sys.stdout.buffer.flush()
