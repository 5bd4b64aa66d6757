import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

posix = pytest.mark.skipif(sys.platform == "win32", reason="uses signals and sh")
HOSTS = {"hosts": ["127.0.0.1"]}
ECHO = "import json, sys; print(json.dumps(sys.argv[1:]))"
# Parent and child both ignore SIGTERM, and the child holds a lock for as long as it lives.
STUBBORN = """
import fcntl, os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if os.fork() == 0:
    fcntl.flock(lock := open("lock", "w"), fcntl.LOCK_EX)
    open("started", "w").close()
time.sleep(600)
"""


def wait_until(condition):
    for _ in range(1000):
        if condition():
            return True
        time.sleep(0.02)
    return False


def lock_is_free():
    import fcntl

    with open("lock") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


@pytest.fixture
def echo(tool, write):
    write("skills/echo/echo.py", ECHO)
    return lambda *words: tool("echo", {"command": [sys.executable, "echo.py", *words]}, takes="a b")


def test_a_command_gets_each_value_as_one_word_of_data(echo, run):
    echo("{{a}}", "--b={{b}}")
    text = "x; touch pwned $(touch pwned) '\" * {{b}} 中文"
    assert run("echo", a=text, b="-rf")["data"] == [text, "--b=-rf"]
    assert not Path("pwned").exists()


def test_a_list_becomes_words_and_an_absent_value_takes_its_option_along(echo, run):
    echo(["--since", "{{b}}"], "{{a}}")
    assert run("echo", a=["x y", 2])["data"] == ["x y", "2"]
    assert run("echo", b="May")["data"] == ["--since", "May"]


def test_a_value_cannot_become_an_option(echo, run):
    echo("{{a}}", "--", "{{b}}")
    for value in ("--output=x", ["ok", "-o"], -1):
        assert "read as an option" in run("echo", a=value)["error"]
    assert run("echo", b="-x")["data"] == ["--", "-x"]
    assert run("echo", a="nul\0")["status"] == "failed"


def test_a_failure_says_why_and_so_does_a_missing_program(tool, run):
    tool("fails", {"command": ["git", "nonsense"]})
    tool("absent", {"command": ["no-such-program"]})
    assert run("fails")["error"].startswith("Exit code 1: git: 'nonsense' is not a git command")
    assert "no-such-program is neither on the PATH" in run("absent")["error"]


def test_a_function_returns_data_whatever_it_prints_and_its_exception_is_the_error(tool, run):
    tool("divide", code="print('noise'); return {'商': 6 // given['by']}", takes="by")
    assert run("divide", by=3)["data"] == {"商": 2}
    assert "ZeroDivisionError" in run("divide", by=0)["error"]


def test_a_function_may_be_async_and_imports_its_own_files_but_not_the_checkouts(tool, run, write, approve):
    tool("pair", code="pass")
    write("skills/pair/tool.py", "import csv, other\nasync def run():\n    return other.ANSWER")
    write("skills/pair/other.py", "ANSWER = 42")
    write("csv.py", "raise SystemExit('planted')")
    approve("pair")
    assert [run("pair")["data"], run("pair")["data"]] == [42, 42]


@posix
def test_a_timeout_ends_a_child_that_ignores_sigterm(tool, run, write):
    write("skills/stubborn/go.py", STUBBORN)
    tool("stubborn", {"command": [sys.executable, "-S", "go.py"]}, timeout=1.5)
    result = run("stubborn")
    assert result["status"] == "timeout" and "may have had its effect" in result["error"]
    assert Path("started").exists() and wait_until(lock_is_free)


@posix
def test_stopping_skillx_ends_the_skill_too(tool, write):
    write("skills/stubborn/go.py", STUBBORN)
    tool("stubborn", {"command": [sys.executable, "-S", "go.py"]}, timeout=600)
    with subprocess.Popen(["skillx", "run", "stubborn"]) as process:
        started = wait_until(Path("started").exists)
        os.kill(process.pid, signal.SIGTERM)
    assert started and wait_until(lock_is_free)


@pytest.mark.parametrize(("idempotent", "tries"), [(True, "xx"), (False, "x")])
def test_only_an_idempotent_skill_is_retried_and_only_once(tool, run, idempotent, tries):
    tool("flaky", code="open('tries', 'a').write('x'); sys.exit(3)", idempotent=idempotent)
    assert run("flaky")["status"] == "failed"
    assert Path("tries").read_text() == tries


def test_output_is_capped(tool, run):
    tool("loud", code="sys.stderr.write('e ' * 10**6); return 'word ' * 10**6")
    result = run("loud")
    assert result["status"] == "success" and len(result["data"]) < 51_000 and "[Cut: " in result["data"]
    steps = [{"skill": "loud", "result": "all"}, {"skill": "loud"}]
    tool("relay", {"sequence": steps}, timeout=60)
    assert "too long to pass on" in run("relay")["error"]


def test_an_interpreter_is_not_given_a_file_of_the_checkout(tool, run, write):
    write("setup", "open('ran', 'w')")
    tool("prepare", {"command": [sys.executable, "setup"]})
    assert run("prepare")["status"] == "denied" and not Path("ran").exists()


def test_a_request_carries_arguments_as_data_and_its_key_stays_hidden(tool, run, server, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", key := "opaque" + "-value")
    request = {
        "method": "POST",
        "url": server.url + "/orders/{{id}}",
        "query": {"q": "{{text}}", "page": "{{page}}"},
        "headers": {"Authorization": "Bearer {{env.SHOP_TOKEN}}"},
        "body": {"note": "{{text}}", "count": "{{count}}"},
    }
    tool("order", {"http": request}, takes="id text count page", permissions=HOSTS | {"env": ["SHOP_TOKEN"]})
    text = 'a&b="\r\nX-Extra: {{env.SHOP_TOKEN}}'
    assert run("order", id="7/x?y#@z", text=text, count=2)["data"] == {"you sent": "Bearer <secret>"}
    (seen,) = server.seen
    assert seen["path"] == "/orders/7%2Fx%3Fy%23%40z?q=a%26b%3D%22%0D%0AX-Extra%3A+%7B%7Benv.SHOP_TOKEN%7D%7D"
    assert seen["body"] == {"note": text, "count": 2}
    assert seen["headers"]["Authorization"] == f"Bearer {key}" and "X-Extra" not in seen["headers"]
    assert "another path" in run("order", id="..", text="")["error"]
    monkeypatch.delenv("SHOP_TOKEN")
    assert run("order", id="7")["status"] == "denied" and len(server.seen) == 1


@pytest.mark.parametrize(("status", "tries"), [(302, 1), (404, 1), (503, 2)])
def test_a_redirect_is_not_followed_and_only_a_passing_fault_is_retried(tool, run, server, status, tries):
    tool("get", {"http": {"url": f"{server.url}/{status}"}}, permissions=HOSTS, idempotent=True)
    assert run("get")["error"].startswith(f"HTTP {status}")
    assert [seen["path"] for seen in server.seen] == [f"/{status}"] * tries


@pytest.mark.parametrize("path", ["hang", "drip"])
def test_a_server_that_never_finishes_is_a_timeout(tool, run, server, path):
    tool("get", {"http": {"url": f"{server.url}/{path}"}}, permissions=HOSTS, timeout=1.5)
    assert run("get")["status"] == "timeout" and len(server.seen) == 1


def test_a_sequence_passes_results_along_and_says_where_it_stopped(tool, run):
    tool("split", code="return {'words': given['text'].split()}", takes="text")
    tool("shout", code="return given['word'].upper()", takes="word")
    steps = [
        {"skill": "split", "arguments": {"text": "{{text}}"}, "result": "parts"},
        {"skill": "shout", "arguments": {"word": "{{parts.words.1}}"}},
    ]
    tool("second", {"sequence": steps}, takes="text", timeout=60)
    assert run("second", text="one {{text}}")["data"] == "{{TEXT}}"
    assert (
        run("second", text="one")["error"]
        == "Step 2 (shout): There is no value for parts.words.1. Already done: split."
    )


def test_a_sequences_timeout_covers_its_parts(tool, run):
    tool("nap", code="time.sleep(600)", timeout=600)
    tool("naps", {"sequence": [{"skill": "nap"}]}, timeout=0.2)
    assert run("naps")["status"] == "timeout"


def test_a_cycle_of_sequences_is_refused_before_anything_runs(tool, run):
    tool("mark", code="open('ran', 'w')")
    tool("ping", {"sequence": [{"skill": "mark"}, {"skill": "pong"}]})
    tool("pong", {"sequence": [{"skill": "ping"}]})
    assert "circle: ping -> pong -> ping" in run("ping")["error"]
    assert not Path("ran").exists()
