"""Distillation must grow no faster than its input, and one more run must cost next to nothing."""

import gzip
import json
import shutil
from collections.abc import Iterator
from itertools import count, cycle, islice
from pathlib import Path

from bench.timing import SKILLX, Inputs, Row, Timing, time_command

CORPORA = ("tau2-retail", "tau2-telecom", "swe-mini")


def measure(inputs: Inputs) -> Iterator[Row]:
    runs = _runs(inputs)
    timings = {}
    for size in (1_000, 10_000):
        library, trace = inputs.scratch / f"distill-{size}" / "skills", inputs.scratch / f"runs-{size}.jsonl"
        _write(trace, islice(runs, size))
        timings[size] = time_command([SKILLX, "ingest", "--all-projects", "--library", library, trace], repeat=1)
        trace.unlink()
    yield Row("ingest and distil 1,000 runs", timings[1_000])
    yield Row("ingest and distil 10,000 runs", timings[10_000], "1,000 runs", timings[1_000], "<= 12")

    search = time_command([SKILLX, "search", "--library", library, "I want to send back the helmet I received"])
    allowed = Timing(2 * search.seconds + 1, 2 * search.cpu_seconds + 1)
    ingest = [SKILLX, "ingest", "--all-projects", "--library", library, trace]
    one_more = time_command(ingest, before=lambda: _write(trace, islice(runs, 1)), repeat=9)
    yield Row("one more run into 10,000", one_more, "2 cold searches + 1 s", allowed, "< 1")
    yield Row("distil 10,000 runs again", time_command([SKILLX, "distill", "--library", library], repeat=1))
    shutil.rmtree(library.parent)


def _runs(inputs: Inputs) -> Iterator[str]:
    """Real runs of all the corpora in turn, again and again, each time under a new id."""
    corpora = []
    for name in CORPORA:
        with gzip.open(inputs.data / "runs" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
            corpora.append(cycle(map(json.loads, list(lines))))
    for number, corpus in zip(count(), cycle(corpora)):
        yield json.dumps({**next(corpus), "id": f"run-{number}"}) + "\n"


def _write(path: Path, lines: Iterator[str]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(lines)
