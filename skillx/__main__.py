"""The `skillx` program."""

import os
import sys


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        # The hook goes round typer, which is slow to load, and whose exit status for a wrong call blocks the prompt.
        from skillx.cli.hook import answer

        answer(arguments[1:])
        os._exit(0)  # The agent is waiting, and taking numpy apart would be felt.

    from skillx.cli.app import run

    run()


if __name__ == "__main__":
    main()
