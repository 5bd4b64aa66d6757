"""Codex's rollouts: the model's items, with the interface's events in between."""

import re
from collections.abc import Iterable, Iterator

from skillx.git import project_name
from skillx.traces.formats.messages import add_message
from skillx.traces.model import Call
from skillx.traces.results import unwrapped
from skillx.traces.transcript import RANDOM_ID, Step, Transcript
from skillx.traces.values import Json, dig, integer, mapping, text_of, tokens_in, word

RUNNING = re.compile(r"\nProcess running with session ID (\d+)\n")


def recognises(record: Json) -> bool:
    kinds = ("session_meta", "response_item", "event_msg", "turn_context")
    return (record.get("type") in kinds and "payload" in record) or record.keys() >= {"id", "timestamp", "instructions"}


def read(records: Iterable[Json]) -> Iterator[Transcript]:
    rollout = _Rollout()
    for record in records:
        rollout.add(record)
    yield rollout.transcript


class _Rollout:
    def __init__(self) -> None:
        self.transcript = Transcript("codex")
        self.spent = 0
        self.calls: dict[str, Step] = {}
        self.running: dict[str, Step] = {}
        """The commands that have not ended yet, by their terminal's id."""

    def add(self, record: Json) -> None:
        transcript, kind = self.transcript, record.get("type")
        payload = mapping(record.get("payload", record))  # The first versions wrote no envelope.
        transcript.now = record.get("timestamp") or transcript.now
        if turn := word(payload.get("turn_id")):
            # A fork replays it. Older versions only count their turns.
            transcript.mark = turn if RANDOM_ID.search(turn) else ""
        if kind == "session_meta" or "instructions" in record:
            # A fork's second header is its parent's, so the two count as one conversation.
            transcript.conversation = word(payload.get("id"))
            transcript.folder = word(payload.get("cwd"))
            transcript.remote = project_name(word(dig(payload, "git", "repository_url")))
        elif kind == "event_msg":
            self._event(payload)
        elif kind == "response_item" or "payload" not in record:
            self._item(payload)

    def _event(self, event: Json) -> None:
        transcript, kind = self.transcript, event.get("type") if event.get("status") != "declined" else ""
        if kind == "user_message":
            transcript.user(text_of(event.get("message")))
        elif kind == "agent_message":
            transcript.agent(text_of(event.get("message")))
        elif kind == "turn_aborted":
            transcript.interrupted = True
        elif kind == "token_count" and (total := tokens_in(dig(event, "info", "total_token_usage"))):
            transcript.spend(max(0, total - self.spent))
            self.spent = total
        elif kind == "exec_command_end" and (step := self.calls.get(word(event.get("call_id")))):
            output, code = text_of(event.get("aggregated_output")), integer(event.get("exit_code"))
            transcript.amend(step, output=output, exit_code=code, status="ok")

    def _item(self, item: Json) -> None:
        transcript, call_id = self.transcript, word(item.get("call_id"))
        step = self.calls.get(call_id) if word(item.get("type")).endswith("_output") else None
        if step and isinstance(step.event, Call) and step.event.exit_code is not None and step.event.output:
            return  # Its event has told the same already.
        count = len(transcript.steps)
        add_message(transcript, item)
        if step and isinstance(step.event, Call):
            self._follow(step, step.event)
        elif call_id and len(transcript.steps) > count:
            self.calls[call_id] = transcript.steps[-1]

    def _follow(self, step: Step, call: Call) -> None:
        """Give a long command the output and exit code that later polls of its terminal brought."""
        if call.command and (running := RUNNING.search(call.output)):
            self.running[running[1]] = step
        started = self.running.get(word(call.arguments.get("session_id")))
        if call.tool == "write_stdin" and started and isinstance(started.event, Call):
            more, so_far = unwrapped(call), unwrapped(started.event)
            if so_far.exit_code is None:
                self.transcript.amend(started, output=so_far.output + more.output, exit_code=more.exit_code)
            self.transcript.amend(step, output="")
