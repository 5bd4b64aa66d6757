"""What some agents keep beside a trace instead of in it."""

from hashlib import sha256
from pathlib import Path

from skillx.traces.sources import reward_file
from skillx.traces.transcript import Transcript

MAX_CHARS = 4_096  # Each of these files holds one path or one number.


def completed(transcript: Transcript, path: Path) -> Transcript:
    if transcript.format == "gemini-cli":
        home = next((folder.parent for folder in path.absolute().parents if folder.name == "chats"), None)
        if home:
            # With no marker, the folder is named by a hash of the path: no name, but it tells projects apart.
            transcript.folder = _text(home / ".project_root") or _known_root(home.name)
    elif transcript.format == "atif" and path.name == "trajectory.json":
        transcript.grade({"reward": _text(reward_file(path))})
    return transcript


def _known_root(name: str) -> str:
    here = Path.cwd()
    return next((str(f) for f in (here, *here.parents) if sha256(bytes(f)).hexdigest() == name), name[:12])


def _text(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(MAX_CHARS).strip()
