"""The Action, the workflows and the pre-commit hook, whose scripts are run here as a runner would."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from skillx.review import ci

needs_bash = pytest.mark.skipif(not shutil.which("bash"), reason="the scripts are for bash")


@pytest.fixture
def pull_request(write_skill, git):
    """An old card with a gap, and after the commit that is returned a new one with another."""
    write_skill("old", not_for="")
    git("add", "-A")
    git("commit", "-qm", "Base")
    base = git("rev-parse", "HEAD").strip()
    write_skill("new", failure_case="")
    git("add", "-A")
    git("commit", "-qm", "Add a card")
    return base


@pytest.fixture
def step(tmp_path):
    def run(steps, name, **variables):
        (script,) = (step["run"] for step in steps if step.get("name") == name)
        files = {"GITHUB_STEP_SUMMARY": "summary.md", "GITHUB_OUTPUT": "output", "RUNNER_TEMP": ""}
        env = {**os.environ, **{key: str(tmp_path / file) for key, file in files.items()}, **variables}
        return subprocess.run(["bash", "-eo", "pipefail", "-c", script], env=env, capture_output=True, text=True)

    return run


def workflow(name):
    return yaml.safe_load(Path(f".github/workflows/skillx-{name}.yml").read_text())["jobs"][name]


@needs_bash
def test_the_action_fails_for_what_is_new_and_summarises_the_change(checkout, pull_request, step, tmp_path):
    steps = yaml.safe_load((checkout / "action.yml").read_text())["runs"]["steps"]
    inputs = {"SINCE": pull_request, "STRICT": "false", "SARIF": "out.sarif", "DIFF": "true"}
    done = step(steps, "Review the cards", SKILLX_BIN=str(Path(sys.executable).parent), SKILLX_LIBRARY="", **inputs)
    assert done.returncode == 1
    assert "::error file=skills/new/SKILL.md" in done.stdout and "skills/old" not in done.stdout
    assert "missing-failure-case" in Path("out.sarif").read_text()
    assert "`new`: added" in (tmp_path / "summary.md").read_text()


@needs_bash
def test_the_workflows_of_init_do_their_jobs(skillx, pull_request, step, tmp_path):
    assert skillx("init", "--ci").code == 0
    review, health = workflow("review"), workflow("health")
    variables = {"BASE": pull_request, "SKILLX_LIBRARY": review["env"]["SKILLX_LIBRARY"]}
    assert step(review["steps"], "Check the cards", **variables).returncode == 1
    assert step(review["steps"], "Describe the changes", **variables).returncode == 0
    assert "`new`: added" in (tmp_path / "diff.md").read_text()
    assert step(health["steps"], "Write the report", **variables).returncode == 0
    assert "</html>" in (tmp_path / "health.html").read_text(encoding="utf-8")
    assert "SKILLX_SOURCE" in step(review["steps"], "Install SkillX", SKILLX_SOURCE="").stderr


@pytest.mark.parametrize(
    ("url", "pinned"),
    [("https://code.example/team/skillx", True), ("https://me:pw@code.example/skillx", False), ("file:///src", False)],
)
def test_workflows_install_this_commit_and_never_the_bare_name(library, write, repo, monkeypatch, url, pinned):
    write("site/skillx-0.1.dist-info/METADATA", "Name: skillx\n")
    write("site/skillx-0.1.dist-info/direct_url.json", {"url": url, "vcs_info": {"commit_id": "ab" * 20}})
    monkeypatch.syspath_prepend(repo / "site")
    ci.write_workflows(library)
    source = f"git+{url}@{'ab' * 20}" if pinned else "${{ vars.SKILLX_SOURCE }}"
    assert workflow("review")["env"]["SKILLX_SOURCE"] == workflow("health")["env"]["SKILLX_SOURCE"] == source


def test_an_edited_workflow_is_kept(library, write):
    ours = write(".github/workflows/skillx-review.yml", "# Ours.\n")
    assert [path.name for path in ci.write_workflows(library)] == ["skillx-health.yml"]
    assert ours.read_text() == "# Ours.\n"


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_passes_the_workflows_and_a_use_of_the_action(library, checkout, write):
    ci.write_workflows(library)
    write("action/action.yml", (checkout / "action.yml").read_text())
    uses = {"uses": "./action", "with": {"library": "skills", "sarif": "out.sarif"}}
    write(".github/workflows/use.yml", {"on": "push", "jobs": {"use": {"runs-on": "ubuntu-latest", "steps": [uses]}}})
    done = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_pre_commit_hook_fails_only_for_what_the_commit_adds(skillx, checkout, pull_request, write_skill):
    (hook,) = yaml.safe_load((checkout / ".pre-commit-hooks.yaml").read_text())
    arguments = [*shlex.split(hook["entry"])[1:], *hook["args"]]
    assert skillx(*arguments).code == 0
    write_skill("newer", not_for="")
    assert skillx(*arguments).code == 1
