"""What an agent tells its hook, and the reply that it takes. The four agents differ in little but names."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal

import msgspec
from msgspec.structs import replace

from skillx.errors import SkillXError

if TYPE_CHECKING:
    from skillx.traces.model import Call

Moment = Literal["prompt", "call", "reply", "end"]

# A command is seen only after it has run. A reply before that could be taken for a decision on its permission.
MOMENTS: dict[str, Moment] = {
    "userpromptsubmit": "prompt",
    "beforeagent": "prompt",
    "beforesubmitprompt": "prompt",
    "posttooluse": "call",
    "posttoolusefailure": "call",
    "aftertool": "call",
    "afteragentresponse": "reply",
    "sessionend": "end",
}
MAX_EVENT_BYTES = 50_000_000  # A tool's result may hold images.


class HookEvent(msgspec.Struct, frozen=True):
    hook_event_name: str
    session_id: str | None = None
    conversation_id: str | None = None
    agent_id: str | None = None
    """Set inside a subagent, which does not see what its parent was given."""
    transcript_path: str | None = None
    cwd: str | None = None
    workspace_roots: list[str] = []
    prompt: str = ""
    text: str = ""
    tool_name: str = ""
    tool_input: Any = None
    tool_use_id: str = ""
    generation_id: str = ""
    tool_response: Any = None
    tool_output: Any = None
    error: str = ""
    error_message: str = ""
    failure_type: str = ""
    is_interrupt: bool | None = False

    @property
    def moment(self) -> Moment | None:
        return MOMENTS.get(self.hook_event_name.lower())

    @property
    def from_cursor(self) -> bool:
        return self.hook_event_name[:1].islower()

    @property
    def session(self) -> str:
        if session := self.conversation_id or self.session_id or self.transcript_path:
            return session
        raise SkillXError(f"the {self.hook_event_name} event has no session_id")

    @property
    def folder(self) -> Path:
        """The project that was connected. `cwd` alone would follow the agent's `cd` into other repositories."""
        return Path(
            os.environ.get("CLAUDE_PROJECT_DIR") or next(iter(self.workspace_roots), self.cwd) or "."
        ).absolute()


def read_event(stream: BinaryIO) -> HookEvent:
    if len(data := stream.read(MAX_EVENT_BYTES + 1)) > MAX_EVENT_BYTES:
        raise SkillXError(f"the event is larger than the limit of {MAX_EVENT_BYTES:,} bytes")
    try:
        # Unlike msgspec, json takes what PowerShell pipes, and the half of an emoji that JavaScript leaves at a cut.
        text = json.dumps(json.loads(data), ensure_ascii=False).encode(errors="replace")
        return msgspec.json.decode(text, type=HookEvent)
    except (ValueError, msgspec.DecodeError) as error:
        raise SkillXError(f"standard input is not a hook event: {error}") from error


def call_in(event: HookEvent) -> "Call":
    """The call that the event reports, judged as ingest will judge it."""
    from skillx.traces.calls import call_of
    from skillx.traces.failures import judged
    from skillx.traces.values import mapping, text_of

    result = event.tool_output if event.tool_response is None else event.tool_response
    parts = mapping(result)
    if "stdout" in parts:
        result = f"{parts['stdout']}\n{parts.get('stderr', '')}"
    error = event.error or event.error_message
    call = replace(
        call_of(event.tool_name, event.tool_input),
        output=error or text_of(parts.get("llmContent") or parts.get("content") or result),
        status="failed" if error or parts.get("error") or parts.get("isError") else "ok",
    )
    declined = event.is_interrupt or event.failure_type == "permission_denied"
    return replace(call, status="declined") if declined else judged(call)


def reply(event: HookEvent, context: str) -> bytes:
    """Context and nothing else: no key of a reply allows, denies or stops anything."""
    if not context:
        return b""
    if event.from_cursor:
        return json.dumps({"additional_context": context}).encode()
    output = {"hookEventName": event.hook_event_name, "additionalContext": context}
    return json.dumps({"hookSpecificOutput": output}).encode()
