"""The `skillx` program."""

import gc
import os
import sys


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        # The hook goes round typer, which is slow to load, and whose exit status for a wrong call blocks the prompt.
        # It lives for a moment and multiplies one small matrix: collecting garbage and starting threads only cost time.
        gc.disable()
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        from skillx.cli.hook import answer

        answer(arguments[1:])
        os._exit(0)  # The agent is waiting, and taking numpy apart would be felt.

    from skillx.cli.app import run

    run()


if __name__ == "__main__":
    main()
