"""Calls a skill's Python function, in a process of its own: `worker.py FILE FUNCTION`, with the arguments as input."""

import json
import os
import sys
from collections.abc import Coroutine, Iterator, Set
from importlib.util import module_from_spec, spec_from_file_location


def main(file: str, function: str) -> None:
    result = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    os.dup2(2, 1)  # What the function prints is not its result.
    sys.tracebacklimit = 0  # A model can act on the error's own words.
    sys.path.insert(0, os.path.dirname(file))
    spec = spec_from_file_location("skill", file)
    assert spec and spec.loader
    sys.modules[spec.name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    data = getattr(module, function)(**json.load(sys.stdin))
    if isinstance(data, Coroutine):
        import asyncio

        data = asyncio.run(data)
    with result:
        json.dump(data, result, ensure_ascii=False, default=_plain)


def _plain(value: object) -> object:
    return list(value) if isinstance(value, Set | Iterator) else str(value)


if __name__ == "__main__":
    main(*sys.argv[1:])
