"""A library as it was at an earlier commit."""

import os
import posixpath
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from skillx.cards.library import Library
from skillx.errors import SkillXError, UsageError
from skillx.git import git, repository_root

FILE_MODES = ("100644", "100755")


class Past(NamedTuple):
    library: Library
    """A temporary copy."""
    tracked: frozenset[str]
    """All the repository's files and folders then, relative to the library."""


@contextmanager
def library_at(library: Library, ref: str) -> Iterator[Past]:
    """The library where this branch left `ref`, so that what others have done to `ref` since is not counted."""
    if (root := repository_root(library.root)) is None:
        raise UsageError(f"{library.root} is not in a git repository, so there is nothing to compare it with.")
    prefix = library.root.relative_to(root).as_posix()
    tracked, blobs = set(), {}
    for entry in os.fsdecode(git(root, "ls-tree", "-rtz", _fork_point(root, ref))).split("\0")[:-1]:
        facts, _, path = entry.partition("\t")
        mode, _, blob = facts.split()
        tracked.add(relative := posixpath.relpath(f"/{path}", f"/{prefix}"))
        if mode in FILE_MODES and not relative.startswith("../"):
            blobs[relative] = blob
    with tempfile.TemporaryDirectory() as scratch:
        copy = Library(Path(scratch).resolve() / library.root.name)
        for path, content in zip(blobs, _contents(root, list(blobs.values())), strict=True):
            file = copy.file(path)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        yield Past(copy, frozenset({*tracked, "."}))


def _fork_point(root: Path, ref: str) -> str:
    try:
        return git(root, "merge-base", "--end-of-options", ref, "HEAD").decode().strip()
    except SkillXError as error:
        if ref == "HEAD":  # Nothing is committed yet, so everything is new.
            return git(root, "hash-object", "-t", "tree", "--stdin").decode().strip()
        raise UsageError(
            f"{ref!r} is no commit that shares history with HEAD. Check the name, or fetch it: "
            "in GitHub Actions, check out with `fetch-depth: 0`."
        ) from error


def _contents(root: Path, blobs: list[str]) -> Iterator[bytes]:
    output, start = git(root, "cat-file", "--batch", stdin="".join(f"{blob}\n" for blob in blobs).encode()), 0
    for _ in blobs:
        header_end = output.index(b"\n", start)
        end = header_end + 1 + int(output[start:header_end].split()[-1])
        yield output[header_end + 1 : end]
        start = end + 1
