import json

import pytest

from skillx.search.symptoms import Log, pattern

TRACEBACK = """Traceback (most recent call last):
  File "/srv/app/main.py", line 3, in <module>
    import yaml
\x1b[31mModuleNotFoundError\x1b[0m: No module named '{}'
"""


@pytest.fixture
def lessons(write_experience):
    symptom = "ModuleNotFoundError: No module named 'yaml'"
    write_experience("install-yaml", "Run `pip install pyyaml`.", symptom=symptom, tool="python")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_whole_traceback_finds_the_fix(lessons, skillx, encoding):
    log = TRACEBACK.format("yaml").replace("\n", "\r\n").encode(encoding)
    (hit,) = skillx("search", "--json", "--error", "-", stdin=log).json["hits"]
    assert (hit["name"], hit["tool"], hit["fix"]) == ("install-yaml", "python", "Run `pip install pyyaml`.")


@pytest.mark.parametrize("module", ["redis", "yaml_include", "ruamel.yaml", "yaml-rt"])
def test_another_missing_module_does_not_get_this_ones_fix(lessons, found, module):
    assert found("--error", TRACEBACK.format(module)) == []


@pytest.mark.parametrize(
    ("symptom", "line", "shown"),
    [
        ("cannot open /var/a.db: locked for 30 s", r"Cannot open C:\data\b.db: locked for 5 s", True),
        ("port 8080 is in use", "error: Port 3000 is in use.", True),
        ("fatal: bad object <id>", "fatal: bad object 3fa9c01de", True),
        ("No module named pytest", "ModuleNotFoundError: No module named 'pytest'", True),
        ("401 token expired", "HTTP 403 token expired", False),
        ("exit status 137", "exit status 1", False),
        ("pytest: command not found", "bash: cargo: command not found", False),
        ("权限不足", "错误：权限不足，请重试", True),
        ("Cannot find module '@a/b'", "Cannot find module '@c/d'", False),
        ("Cannot find module 'lodash/fp'", "Cannot find module 'rxjs/ops'", False),
        ("Cannot find module '/srv/a.js'", "Cannot find module '/opt/b.js'", True),
        ("<path>", "anything at all", False),
    ],
)
def test_what_varies_is_ignored_and_what_names_the_error_is_not(symptom, line, shown):
    assert (Log(line).shows(pattern(symptom)) is not None) == shown


def test_the_error_that_ended_a_long_log_comes_first(lessons, write_skill, found):
    write_skill("build", more="\n## Pitfalls\n- `disk quota exceeded`: clear the cache.\n")
    log = "Disk quota exceeded\n" + "".join(f"step {n} ok\n" for n in range(50_000)) + TRACEBACK.format("yaml")
    assert found("--error", "-", stdin=log) == ["install-yaml", "build"]


def test_a_fix_stays_in_its_project(write_experience, found):
    write_experience("own-runner", "Run `bin/check`.", symptom="tox: command not found", projects=["engine"])
    assert found("--error", "sh: tox: command not found") == []
    assert found("--error", "sh: tox: command not found", "--project", "engine") == ["own-runner"]


def test_a_fix_is_printed_for_people_and_for_models(lessons, skillx):
    for form in ("text", "prompt"):
        assert "pip install pyyaml" in skillx("search", "--format", form, "--error", TRACEBACK.format("yaml")).out


def test_a_label_under_troubleshooting_is_not_a_symptom(write_skill, skillx):
    write_skill(
        "build", more="\n## Troubleshooting\n- Cause: a slow disk.\n- ERROR: see above.\n- ENOSPC: clear the cache.\n"
    )
    hits = skillx("search", "--json", "--error", "ERROR ENOSPC, see the log for the cause").json["hits"]
    assert [hit["fix"] for hit in hits] == ["clear the cache."]


def test_a_chinese_message_is_known_in_json_escapes(write_skill, skillx):
    write_skill("login", "Log in.", more="\n## Pitfalls\n- `令牌已过期` from `get_user`: fetch a new token.\n")
    (hit,) = skillx("search", "--json", "--error", json.dumps({"msg": "令牌已过期"})).json["hits"]
    assert "new token" in hit["fix"]
