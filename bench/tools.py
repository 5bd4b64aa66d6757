"""Runnable skills: what a call costs beyond the skill's own process, and choosing among many tools."""

import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.timing import SKILLX, Inputs, Row, time_call, time_command
from skillx.cards.library import Library
from skillx.search.searcher import Searcher
from skillx.tools.approvals import PINS
from skillx.tools.definitions import offer_tools
from skillx.tools.running import run_skill
from skillx.tools.tool import find_tool

STARTER = Path(__file__).parent.parent / "skills" / "date-range"
ARGUMENTS = '{"unit": "month", "offset": -1}'


def measure(inputs: Inputs) -> Iterator[Row]:
    for size in (10, 1000):
        library = Library(root := inputs.library(size))
        for folder in root.iterdir():
            shutil.copy(STARTER / "tool.yaml", folder)
        shutil.copytree(STARTER, root / STARTER.name)
        os.environ[PINS] = find_tool(library, STARTER.name).digest
        call = partial(run_skill, library, STARTER.name, ARGUMENTS)
        if error := call().error:
            raise RuntimeError(error)
        yield Row(f"a call in Python, {size:,} tools", time_call(call))
        yield Row(f"run, {size:,} tools", time_command([SKILLX, "run", STARTER.name, "--args", ARGUMENTS], cwd=root))
        offer = partial(offer_tools, Searcher(library), "the dates of last month", "openai")
        offer()  # The first search builds the index.
        yield Row(f"definitions in Python, {size:,} tools", time_call(offer))
        search = [SKILLX, "search", "the dates of last month", "--format", "openai"]
        yield Row(f"search --format openai, {size:,} tools", time_command(search, cwd=root))
