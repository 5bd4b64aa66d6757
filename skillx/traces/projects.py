"""Which repository a conversation was about, whatever the path of the clone."""

import re
from collections import Counter
from pathlib import Path

from skillx.git import project_at, project_name
from skillx.traces.model import Call
from skillx.traces.transcript import Transcript

HOME = re.compile(r"(?i)(?:[a-z]:|/mnt/[a-z])?/(?:users|home)/[^/]+|/root|~")
# Where containers mount whatever they work on.
ANONYMOUS = re.compile(r"(?:/(?:app|testbed|workspace|work|repo|code|src|project|tmp))?|\.")
WORKTREE = re.compile(r"/\.(?:claude/)?worktrees/.*")
TRANSFER = re.compile(r"git (?:push|pull|fetch)\b")
REMOTE = re.compile(r"(?m)^(?:To|From) ((?:https://|\S{0,99}\.\w{2,9}:)\S+)")


def project_of(transcript: Transcript) -> str:
    """What the trace says; else the repository at its folder; else, on another machine, its remote or folder's name."""
    if transcript.project or not transcript.folder:
        return transcript.project
    folder = transcript.folder.replace("\\", "/").rstrip("/")
    if HOME.fullmatch(folder):
        return "home"
    if ANONYMOUS.fullmatch(folder):
        return ""
    # Merely looking at a network path would contact its host.
    here = Path(folder).is_absolute() and not folder.startswith("//") and project_at(Path(folder))
    return here or transcript.remote or _remote(transcript) or project_name(WORKTREE.sub("", folder))


def _remote(transcript: Transcript) -> str:
    calls = (step.event for step in transcript.steps if isinstance(step.event, Call))
    outputs = (call.output for call in calls if TRANSFER.search(call.command) and not re.search(r"\bcd ", call.command))
    names = Counter(project_name(address) for output in outputs for address in REMOTE.findall(output))
    return max(names, key=names.__getitem__, default="")
