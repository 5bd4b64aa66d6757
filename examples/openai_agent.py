"""A small agent on the `openai` client that gets its cards from SkillX, and feeds it.

    python examples/openai_agent.py MODEL "How many lines has README.md?" EXPECTED

The client reads OPENAI_API_KEY, and OPENAI_BASE_URL for a server of your own.
"""

import json
import sys
from pathlib import Path

from openai import OpenAI

import skillx

MAX_TURNS = 10
library = skillx.open()


@library.tool
def count_lines(path: str) -> int:
    file = Path(path).resolve()
    if not file.is_relative_to(Path.cwd()):
        raise PermissionError("only files under the current folder can be read")
    return len(file.read_bytes().splitlines())


TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "count_lines",
            "description": "Count the lines of a file.",
            "parameters": {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
        },
    }
]


def answer(model: str, task: str, cards: str) -> str:
    client = OpenAI()
    messages = [{"role": "system", "content": f"Use the tools to answer.\n{cards}"}, {"role": "user", "content": task}]
    for _ in range(MAX_TURNS):
        reply = client.chat.completions.create(model=model, messages=messages, tools=TOOLS).choices[0].message
        if not reply.tool_calls:
            return reply.content or ""
        messages.append(reply)
        for call in reply.tool_calls:
            try:
                result = str(count_lines(**json.loads(call.function.arguments)))
            except (OSError, TypeError, ValueError) as error:
                fixes = [remedy.fix for remedy in library.errors(f"{type(error).__name__}: {error}")]
                result = "\n".join([f"Error: {error}", *fixes])
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return ""


if __name__ == "__main__":
    model, task, expected = sys.argv[1:]
    with library.record(task) as run:
        text = answer(model, task, run.prompt)
        run.agent(text)
        run.verify(expected in text, by="the expected answer")
    print(text)
