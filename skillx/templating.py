"""Renders the templates that ship with SkillX. A library's own files are never loaded as templates."""

from functools import cache
from pathlib import Path

from jinja2 import FileSystemLoader, StrictUndefined, select_autoescape
from jinja2.sandbox import ImmutableSandboxedEnvironment

PACKAGE = Path(__file__).parent


@cache
def _environment() -> ImmutableSandboxedEnvironment:
    # The wheel has the templates inside the package; a checkout has them beside it.
    return ImmutableSandboxedEnvironment(
        loader=FileSystemLoader([PACKAGE / "templates", PACKAGE.parent / "templates"]),
        autoescape=select_autoescape(["html.j2"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )


def render(template: str, /, **values: object) -> str:
    """Fill `templates/<template>.j2`. Values in an HTML template are escaped."""
    return _environment().get_template(f"{template}.j2").render(values)
