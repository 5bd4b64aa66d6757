"""`skillx ingest` on real transcripts, against parsing their lines and doing nothing else."""

import shutil
import sys
from collections.abc import Iterator

from bench.timing import SKILLX, Inputs, Row, time_command

PARSE_ONLY = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    with path.open("rb") as lines:
        for line in lines:
            try:
                json.loads(line)
            except ValueError:
                pass
"""


def measure(inputs: Inputs) -> Iterator[Row]:
    library = inputs.scratch / "ingested"
    command = [SKILLX, "ingest", "--library", library, "--all-projects"]

    def start_afresh() -> None:
        for folder in (library, inputs.scratch / "home"):
            shutil.rmtree(folder, ignore_errors=True)

    for name in ("traces/native/bare.json", "traces/claude-code/compacted.jsonl", "runs/swe-mini.jsonl.gz"):
        yield Row(f"ingest {name}", time_command([*command, inputs.data / name], repeat=3, before=start_afresh))
    if folder := inputs.transcripts:
        parsing = time_command([sys.executable, "-c", PARSE_ONLY, folder], repeat=3)
        first = time_command([*command, folder], repeat=3, before=start_afresh)
        yield Row("ingest the transcripts", first, "json.loads of each line", parsing, "<= 5, under 500 MB")
        yield Row("ingest them again", time_command([*command, folder]), "the first time", first, "<= 0.1")
