"""Doctor beside skillsaw and agnix (if they are on the PATH), how dedupe grows, and diff."""

import random
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator

from bench.copies import WAYS, copy_of
from bench.timing import SKILLX, Inputs, Row, time_command
from skillx.cards.library import Library
from skillx.review.pairs import find_pairs

DISTINCT_NAMES = 1197
COPIES = 200
PEERS = (("agnix", "."), ("skillsaw", "lint", "."))


def measure(inputs: Inputs) -> Iterator[Row]:
    for size in (10, DISTINCT_NAMES):
        top = inputs.library(size).parent.parent
        doctor = time_command([SKILLX, "doctor"], cwd=top)  # It keeps no cache.
        peers = [peer for peer in PEERS if shutil.which(peer[0])]
        for peer in peers:
            target = "<= 0.5" if size == DISTINCT_NAMES else ""
            yield Row(f"doctor, {size:,} skills", doctor, peer[0], time_command(peer, cwd=top, repeat=3), target)
        if not peers:
            yield Row(f"doctor, {size:,} skills", doctor)

    for command in ("add", "-A"), ("-c", "user.name=bench", "-c", "user.email=bench@example.com", "commit", "-qm", "."):
        subprocess.run(["git", *command], cwd=top, check=True)
    with min(top.rglob("SKILL.md")).open("a", encoding="utf-8") as file:
        file.write("\n## Not for\n- Anything else.\n")
    yield Row(
        "doctor --since HEAD, 1,197 skills", time_command([SKILLX, "doctor", "--since", "HEAD"], cwd=top, repeat=3)
    )
    subprocess.run([SKILLX, "search", "index"], cwd=top, check=True, capture_output=True)  # Diff uses search's index.
    yield Row("diff, one of 1,197 skills edited", time_command([SKILLX, "diff"], cwd=top, repeat=1))

    small, large = (time_command([SKILLX, "dedupe", "--library", inputs.library(n)], repeat=1) for n in (1000, 10_000))
    yield Row("dedupe, 1,000 cards", small)
    yield Row("dedupe, 10,000 cards", large, "1,000 cards", small, "<= 15")
    _print_recall(inputs)


def _print_recall(inputs: Inputs) -> None:
    """What dedupe makes of seeded copies, among all the real skills."""
    cards, chance = Library(inputs.real_skills).read().cards, random.Random(0)
    ways = [name for name in WAYS for _ in range(COPIES)]
    copies = [
        (name, card, copy_of(card, WAYS[name], chance, chance.choice(cards)))
        for name, card in zip(ways, chance.sample(cards, len(ways)), strict=True)
    ]
    found = {
        frozenset((p.a.path, p.b.path)): p.relation for p in find_pairs([*cards, *(copy for _, _, copy in copies)])
    }
    for way in WAYS:
        calls = Counter(found.get(frozenset((a.path, b.path)), "missed") for name, a, b in copies if name == way)
        print(f"{COPIES} copies, {way}: {dict(calls)}", file=sys.stderr)
