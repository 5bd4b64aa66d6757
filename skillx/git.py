"""All that SkillX asks of git."""

import os
import re
from functools import lru_cache
from pathlib import Path

from skillx.errors import SkillXError

ORIGIN = r'\[remote "origin"\][^\[]*?\burl\s*=\s*(\S+)'


def repository_root(start: Path) -> Path | None:
    """The top of the work tree that holds `start`."""
    start = start.absolute()
    return next((folder for folder in (start, *start.parents) if os.path.exists(folder / ".git")), None)


def project_name(address: str) -> str:
    """The project that a remote's URL, an `owner/name` or a folder stands for: its last part."""
    parts = (part.removesuffix(".git") for part in reversed(re.split(r"[/\\:]", address.strip())))
    return next((part.lower() for part in parts if part not in ("", ".")), "")  # `git clone .` notes "/repo/."


@lru_cache(maxsize=1024)
def project_at(folder: Path) -> str | None:
    """The name of the repository that holds `folder`, the same in each of its clones and work trees.

    This reads git's files itself: it runs before every prompt, where starting git would be felt.
    """
    if (root := repository_root(folder)) is None:
        return None
    store = root / ".git"
    try:
        if store.is_file():
            store = root / os.fsdecode(store.read_bytes()).removeprefix("gitdir:").strip()
            if (store / "commondir").is_file():
                store = (store / os.fsdecode((store / "commondir").read_bytes()).strip()).resolve()
        origin = re.search(ORIGIN, os.fsdecode((store / "config").read_bytes()))
    except OSError:
        return project_name(root.name)
    return project_name(origin[1] if origin else (store.parent if store.name == ".git" else store).name)


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    """Run git in `folder` and return what it printed."""
    import subprocess

    try:
        done = subprocess.run(["git", "-C", folder, *arguments], input=stdin, capture_output=True, check=False)
    except FileNotFoundError as error:
        raise SkillXError("git is not installed, or not on the PATH.") from error
    if done.returncode:
        cause = " ".join((done.stderr or done.stdout).decode(errors="replace").split())
        raise SkillXError(f"git {arguments[0]} failed in {folder}: {cause}")
    return done.stdout
