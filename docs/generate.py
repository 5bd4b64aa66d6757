"""Writes the references of the commands and the rules from the code: `python docs/generate.py`."""

from pathlib import Path
from typing import Any

from typer.main import get_command

from skillx.cli.app import COMMANDS, build
from skillx.review.rules import RULES

NOTE = "<!-- Written by docs/generate.py. -->"
COMMON = ("--library", "--json")
INTRODUCTION = """\
Every command that reads a library takes `--library DIR`, and every one with a result takes `--json`, after its name.
Results go to standard output; progress and notices go to standard error. Piped tables have tabs between their columns,
and `NO_COLOR` turns colour off. `skillx --install-completion` sets up your shell.

| exit code | meaning |
|---|---|
| 0 | done, also with no hits |
| 1 | findings, or some input was refused |
| 2 | a wrong call |"""


def row(parameter: Any) -> str:
    choices = "\\|".join(map(str, getattr(parameter.type, "choices", ())))
    value = choices or parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        name = value
    else:
        name = ", ".join(parameter.opts + parameter.secondary_opts) + ("" if parameter.is_flag else f" {value}")
    default = f" Default: {parameter.default}." if parameter.default and parameter.default is not True else ""
    return f"| `{name}` | {parameter.help or ''}{default} |"


def commands() -> str:
    program: Any = get_command(build())
    parts = ["# Commands", NOTE, INTRODUCTION]
    for group, names in COMMANDS.items():
        parts.append(f"## {group}")
        for name in names:
            command = program.commands[name]
            parts += [f"### skillx {name}", command.help]
            if rows := [row(parameter) for parameter in command.params if parameter.opts[0] not in COMMON]:
                parts.append("\n".join(["| | |", "|---|---|", *rows]))
    return "\n\n".join(parts) + "\n"


def rules() -> str:
    parts = ["# Doctor's rules", NOTE, "[review.md](review.md) says how to set or silence one."]
    for rule in RULES.values():
        parts += [f"## {rule.name}", f"Default: {rule.severity}.", rule.explanation]
    return "\n\n".join(parts) + "\n"


PAGES = {"commands.md": commands, "rules.md": rules}

if __name__ == "__main__":
    for page, text in PAGES.items():
        Path(__file__).with_name(page).write_text(text(), encoding="utf-8", newline="\n")
