"""Whether the tools themselves verified a run. What the agent says of its work counts for nothing."""

import re

from msgspec.structs import replace

from skillx.shell import parse
from skillx.traces.actions import Action, actions_of
from skillx.traces.failures import shows_failure, with_hidden_status
from skillx.traces.model import Run, Turn
from skillx.traces.turns import complains, gist
from skillx.traces.weakening import weakens_tests

JOB_CHARS = 120  # A longer request asks for more than a command.
TESTS = re.compile(
    r"(?:.*/)?(?:pytest|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|bats|(?:run_?)?tests?(?:\.\w+)?)"
    r"|\S+ (?:run |task )?(?:tests?|nextest|t)(?:[:_-]\S+)?|(?:make|just|mvnw?|gradlew?) (?:check|verify)"
)
PASSED = re.compile(
    r"(?m)\b[1-9]\d* (?:tests? )?(?:passed|passing|pass\b)|^ok\s+\S+\s+(?:[\d.]+s|\(cached\))(?!.*no tests)|^--- PASS"
    r"|^Ran [1-9]\d* tests? in .*\s+OK|^OK \([1-9]|\b[1-9]\d* (?:examples?|tests?), 0 failures"
    r"|\b(?:Passed: +|pass )[1-9]|BUILD SUCCESS|(?i:all (?:\d+ )?tests passed)|100% tests passed"
)
NOT_PASSED = re.compile(r"(?m)\b[1-9]\d* (?:failed|failing|failures?|errors?)\b|^(?:--- )?FAIL")
POLITE = re.compile(r"(?:(?:can|could|would) (?:you|we)|let'?s|please|just|now|go ahead and|帮我|\s)*")
CLAUSES = re.compile(r"[,;，；]|\b(?:and|then)\b|&|并且?|然后|再|[.。!] ")
CHINESE = {"提交": "commit", "推送": "push", "构建": "build", "编译": "build", "测试": "test", "部署": "deploy"}
CHINESE |= {"安装": "install", "合并": "merge", "变基": "rebase", "发布": "release/publish", "运行": "run", "跑": "run"}
CHINESE |= {"导出": "export", "导入": "import", "上传": "upload", "同步": "sync", "迁移": "migrate"}
RUNNING = frozenset({"run", "rerun", "execute", "fix", "do"})
MAKING = frozenset({"create", "open", "make", "raise", "draft"})


def with_outcome(run: Run) -> Run:
    """A run with the verdict of its tests, or of the command that was its job, unless it has a grader's."""
    if run.verified or run.is_claim or run.outcome == "failure":
        return run
    actions = [action for action in actions_of(run) if action.status in ("ok", "failed")]
    last_edit = max((at for at, action in enumerate(actions) if _edits(action)), default=-1)
    since = [action for action in actions[last_edit + 1 :] if action.command and action.effect == "act"]
    latest = list({action.signature: action for action in since}.values())
    job = _job(run.task, latest) if latest else []
    if len(job) == 1 and _ended_in_failure(run, job[0]):
        return replace(run, outcome="failure", verified_by=f"exit status of {job[0].signature}")
    tests = [action for action in latest if TESTS.fullmatch(action.signature)]
    proof = job or (tests if last_edit >= 0 and any(PASSED.search(test.call.output) for test in tests) else [])
    if not proof or not all(map(_visibly_worked, proof)) or _left_failing(since, proof):
        return run
    if _complaint_after(run, min(action.event for action in proof)) or any(map(weakens_tests, actions)):
        return run
    return replace(run, outcome="success", verified_by=f"{'exit status of' if job else 'tests:'} {proof[-1].signature}")


def _ended_in_failure(run: Run, job: Action) -> bool:
    """Whether the agent ran the job last, saw it fail and said so. A run that was stopped midway has not ended."""
    call, after = job.call, run.events[job.event + 1 :]
    failed = call.status == "failed" and bool(call.exit_code) and len(parse(call.command)) == 1
    return failed and all(isinstance(event, Turn) for event in after) and bool(after)


def _edits(action: Action) -> bool:
    """Whether it may have changed the work. Clearing away scratch files, or keeping notes, does not."""
    if action.effect != "edit" or (action.status == "failed" and not action.command):
        return False
    if command := action.command:
        paths = command.written or [word for word in command.argv[1:] if not word.startswith("-")]
        return not all(path.startswith("/tmp/") for path in paths) if paths else True
    return True


def _job(task: str, actions: list[Action]) -> list[Action]:
    """The commands that a short request names, if each of its clauses names one."""
    request = gist(task)
    if len(task) > JOB_CHARS or not request:
        return []
    named, signatures = [], " ".join(action.signature for action in actions)
    for clause in filter(str.strip, CLAUSES.split(request)):
        clause = POLITE.sub("", clause, count=1)
        for chinese, english in CHINESE.items():
            clause = clause.replace(chinese, f" {english} ")
        clause = clause.replace("release/publish", "publish" if "publish" in signatures else "release")
        words = [
            word.removesuffix("s") for word in re.findall(r"[a-z0-9][\w:-]*", clause.replace("pull request", "pr"))
        ]
        found = [action for action in actions if _names(words, action.signature)]
        if words and not found:
            return []
        named += found
    return named


def _names(words: list[str], signature: str) -> bool:
    *rest, verb = [word.removesuffix("s") for word in re.findall(r"[\w-]+", signature.partition(":")[0])] or [""]
    if TESTS.fullmatch(signature) and len(words) > 1 and words[0] in RUNNING and "test" in words[1:4]:
        return True
    if (words[-1:] == ["pr"] and set(words) <= MAKING | {"a", "pr"}) or words == ["force", "push"]:
        return verb == "push" if "push" in words else (*rest[-1:], verb) == ("pr", "create")
    if not words or (verb == "test" and words[0] == "test") or (verb in ("add", "run") and len(words) > 1):
        return False
    if words[0] in MAKING:
        return (verb == "create" and rest[-1:] != [] and rest[-1] in words[1:4]) or verb == "commit" in words[1:3]
    return verb == words[0] or ((words[0] in RUNNING or words[0] in rest) and verb in words[1:4])


def _visibly_worked(action: Action) -> bool:
    call = action.call
    if call.status != "ok" or action.command in [hidden.command for hidden in with_hidden_status(call)]:
        return False
    if TESTS.fullmatch(action.signature):
        return bool(PASSED.search(call.output)) and not NOT_PASSED.search(call.output)
    return call.exit_code == 0 and not shows_failure(call.output)


def _left_failing(since: list[Action], proof: list[Action]) -> bool:
    """Whether something failed after the proof, or other tests before it, and was not run again with success."""
    start = min(action.event for action in proof)
    last = {action.signature: action for action in since if action.event >= start}
    # Running fewer tests does not mend those that failed, so tests are told apart by their operands.
    scopes = {_scope(action): action for action in since if TESTS.fullmatch(action.signature)}
    wide = any(action.status == "ok" and not scope for scope, action in scopes.items())
    return any(action.status == "failed" for action in [*last.values(), *([] if wide else scopes.values())])


def _scope(action: Action) -> frozenset[str]:
    words = action.command.argv[1:] if action.command else ()
    return frozenset(
        word for word in words if word[:1] != "-" and word not in (*action.signature.split(), "./...", ".")
    )


def _complaint_after(run: Run, event: int) -> bool:
    return any(isinstance(turn, Turn) and turn.role == "user" and complains(turn.text) for turn in run.events[event:])
