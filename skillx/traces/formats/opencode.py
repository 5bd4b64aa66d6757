"""What `opencode export` prints: messages of parts, a call and its result in one."""

from collections.abc import Iterable, Iterator

from skillx.traces.transcript import Transcript
from skillx.traces.values import Json, dig, integer, mapping, objects, text_of, tokens_in, word


def recognises(record: Json) -> bool:
    messages = objects(record.get("messages"))
    return "info" in record and any("info" in message and "parts" in message for message in messages[:1])


def read(records: Iterable[Json]) -> Iterator[Transcript]:
    for record in records:
        session = mapping(record.get("info"))
        conversation = word(session.get("parentID") or session.get("id"))
        transcript = Transcript("opencode", conversation, folder=word(session.get("directory")))
        for message in objects(record.get("messages")):
            _add(transcript, mapping(message.get("info")), objects(message.get("parts")))
        yield transcript


def _add(transcript: Transcript, info: Json, parts: list[Json]) -> None:
    transcript.now = dig(info, "time", "created")
    transcript.mark = str(transcript.now or "")  # A fork gives its copies new ids, and keeps their times.
    if info.get("role") == "user":
        texts = [part for part in parts if part.get("type") == "text"]
        transcript.user(
            *(text_of(part.get("text")) for part in texts if not (part.get("synthetic") or part.get("ignored")))
        )
        transcript.context("\n".join(text_of(part.get("text")) for part in texts if part.get("synthetic")))
        return
    for part in parts if info.get("summary") is not True else ():
        if part.get("type") == "text":
            transcript.agent(text_of(part.get("text")))
        elif part.get("type") == "tool":
            call_id, state = word(part.get("callID")), mapping(part.get("state"))
            transcript.call(call_id, word(part.get("tool")), state.get("input"))
            if state.get("status") in ("completed", "error"):
                error = state["status"] == "error" and (state.get("error") or True)
                transcript.result(
                    call_id, state.get("output"), error=error, exit_code=integer(dig(state, "metadata", "exit"))
                )
    transcript.spend(tokens_in(info.get("tokens")))
    transcript.interrupted = dig(info, "error", "name") == "MessageAbortedError"
