import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

from skillx.tools.approvals import grant
from skillx.tools.tool import find_tool


@pytest.fixture(autouse=True)
def no_pins(monkeypatch):
    monkeypatch.delenv("SKILLX_APPROVED", raising=False)


@pytest.fixture
def approve(library):
    return lambda name, **options: grant(library, find_tool(library, name, **options))


@pytest.fixture
def tool(write, write_skill, approve):
    """Write a runnable skill. `code` is the body of its Python function; `takes` names parameters of any type."""

    def call(name, executor=None, code=None, takes="", approved=True, description=None, tags=None, **spec):
        write_skill(name, description, metadata=tags and {"tags": tags})
        if code:
            write(f"skills/{name}/tool.py", f"import os, sys, time\ndef run(**given):\n    {code}\n")
        spec = {"parameters": {"properties": {key: {} for key in takes.split()}}, **spec}
        write(f"skills/{name}/tool.yaml", yaml.safe_dump(spec | {"executor": executor or {"python": "tool.py:run"}}))
        if approved:
            approve(name)

    return call


@pytest.fixture
def run(skillx):
    def call(name, **arguments):
        done = skillx("run", name, "--args", json.dumps(arguments))
        assert list(done.json) == ["status", "data", "error", "latency_ms"]
        assert done.code == (done.json["status"] != "success")
        return done.json

    return call


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append({"path": self.path, "headers": dict(self.headers), "body": body and json.loads(body)})
        word = self.path.split("/")[1]
        if word == "hang":
            self.server.over.wait()
            return
        self.send_response(int(word) if word.isdigit() else 200)
        self.send_header("Location", f"{self.server.url}/elsewhere")
        self.end_headers()
        try:
            while word == "drip" and not self.server.over.wait(0.05):
                self.wfile.write(b".")
            self.wfile.write(json.dumps({"you sent": self.headers.get("Authorization")}).encode())
        except OSError:
            return

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    """Records requests. `/503` answers with that status, `/hang` never answers, and `/drip` never finishes."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as local:
        local.seen, local.over, local.url = [], threading.Event(), f"http://127.0.0.1:{local.server_port}"
        threading.Thread(target=local.serve_forever, args=(0.01,), daemon=True).start()
        yield local
        local.over.set()
        local.shutdown()
