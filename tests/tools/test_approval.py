import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from skillx.tools.running import run_skill

MARK = "open('ran', 'w'); return 1"


@pytest.fixture
def at_terminal():
    """Run the real program with a terminal for its input and its notices, and type one answer."""
    pty = pytest.importorskip("pty")

    def call(answer, *arguments):
        ours, theirs = pty.openpty()
        os.write(ours, f"{answer}\n".encode())
        done = subprocess.run(["skillx", *arguments], stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, check=False)
        shown = os.read(ours, 65536).decode()
        os.close(ours)
        os.close(theirs)
        return done, shown

    return call


def test_a_skill_runs_only_after_a_yes_at_a_terminal(tool, run, skillx, at_terminal):
    tool("mark", code=MARK, approved=False)
    assert skillx("approve", "mark", stdin="y\n").code == 1
    assert at_terminal("n", "approve", "mark")[0].returncode == 1
    assert run("mark")["status"] == "denied" and not Path("ran").exists()
    assert "tool.py, tool.yaml" in at_terminal("y", "approve", "mark")[1]
    assert run("mark")["status"] == "success"
    skillx("approve", "mark", "--revoke")
    assert run("mark")["status"] == "denied"


@pytest.mark.parametrize("file", ["tool.yaml", "tool.py", "lib/new.py"])
def test_an_edit_withdraws_the_approval(tool, run, write, file):
    tool("mark", code=MARK)
    path = Path("skills/mark", file)
    write(path, (path.read_text() if path.exists() else "") + "\n# edited\n")
    assert "has changed since it was approved" in run("mark")["error"]
    assert not Path("ran").exists()


def test_rewording_the_card_keeps_the_approval(tool, run, write_skill):
    tool("mark", code=MARK)
    write_skill("mark", "Leave a mark.")
    assert run("mark")["status"] == "success"


def test_an_approval_is_this_users_and_this_librarys(tool, run, skillx, monkeypatch, tmp_path):
    tool("mark", code=MARK)
    shutil.copytree("skills", "other")
    assert skillx("run", "mark", "--library", "other").json["status"] == "denied"
    monkeypatch.setenv("SKILLX_HOME", str(tmp_path / "someone-else"))
    assert run("mark")["status"] == "denied"


def test_ci_pins_a_hash_which_an_edit_breaks(tool, run, skillx, monkeypatch):
    tool("mark", code=MARK, approved=False)
    pin = skillx("approve", "mark", "--print-hash").out.strip()
    assert pin not in run("mark")["error"]
    monkeypatch.setenv("SKILLX_APPROVED", f"mark={pin}, sha256:0")
    assert run("mark")["status"] == "success"
    tool("mark", code="return 2", approved=False)
    assert run("mark")["status"] == "denied"


def test_code_that_an_approval_cannot_cover_is_refused(tool, run, write):
    script = write("scripts/job.py", "open('ran', 'w')")
    tool("outside", {"command": [sys.executable, "scripts/job.py"]})
    assert "outside the skill's approved files" in run("outside")["error"]
    tool("linked", code=MARK)
    Path("skills/linked/job.py").symlink_to(script)
    assert "is a link" in run("linked")["error"] and not Path("ran").exists()


def test_a_skill_gets_only_the_variables_that_it_declared_and_was_granted(tool, run, at_terminal, monkeypatch):
    for name in ("REGION", "ZONE", "OTHER"):
        monkeypatch.setenv(name, "north")
    tool("env", code="return list(os.environ)", permissions={"env": ["REGION", "ZONE"]}, approved=False)
    at_terminal("y", "approve", "env", "--without", "ZONE")
    assert set(run("env")["data"]) - {"LC_CTYPE", "__CF_USER_TEXT_ENCODING"} == {"PATH", "REGION"}  # Python adds those.


def test_only_a_person_confirms(tool, run, skillx, library, at_terminal):
    tool("mark", code=MARK, takes="confirmed", confirm=True)
    assert run("mark", confirmed=True)["status"] == "needs_confirmation"
    assert skillx("run", "mark", stdin="y\n").json["status"] == "needs_confirmation"
    assert run_skill(library, "mark", confirm=lambda *_: False).status == "denied"
    assert not Path("ran").exists()
    done, shown = at_terminal("y", "run", "mark", "--args", '{"confirmed": "x"}')
    assert json.loads(done.stdout)["status"] == "success" and '{"confirmed": "x"}' in shown


def test_a_sequence_has_no_more_rights_than_its_parts(tool, run, approve, monkeypatch):
    monkeypatch.setenv("REGION", "north")
    tool("mark", code=MARK, permissions={"env": ["REGION"]})
    tool("peek", code="return os.environ.get('REGION', 'unset')", approved=False)
    tool("both", {"sequence": [{"skill": "mark"}, {"skill": "peek"}]}, timeout=60)
    assert "peek is not approved" in run("both")["error"] and not Path("ran").exists()
    approve("peek")
    assert run("both")["data"] == "unset"
    tool("peek", code="return 0", confirm=True)
    assert run("both")["status"] == "needs_confirmation"


def test_an_archived_skill_and_one_to_be_read_are_not_run(tool, run, skillx, write_skill):
    tool("mark", code=MARK)
    write_skill("advice")
    skillx("archive", "mark")
    assert "is archived" in run("mark")["error"]
    assert "to be read, not run" in run("advice")["error"]
    assert "Did you mean 'advice'" in run("advise")["error"]
