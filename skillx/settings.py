"""Where SkillX keeps a user's own files, and how settings are read."""

import os
from pathlib import Path
from typing import TypeVar

import msgspec

from skillx.errors import SkillXError

MAX_SETTINGS_BYTES = 1_000_000


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """One table of a settings file. Each part of SkillX subclasses this for its own, with a default for every key."""


T = TypeVar("T", bound=Table)


def data_home() -> Path:
    """The folder for what is private to this user and cannot be rebuilt."""
    if home := os.environ.get("SKILLX_HOME"):
        return Path(home).expanduser().absolute() / "data"
    from platformdirs import user_data_path

    return user_data_path("skillx", appauthor=False)


def cache_home() -> Path:
    """The folder for what can be deleted at any time."""
    if home := os.environ.get("SKILLX_HOME"):
        return Path(home).expanduser().absolute() / "cache"
    from platformdirs import user_cache_path

    return user_cache_path("skillx", appauthor=False)


def user_settings_path() -> Path:
    """The settings that a checkout cannot change, such as which host gets traces."""
    return data_home() / "settings.toml"


def read_table(path: Path, name: str, shape: type[T]) -> T:
    """Read the table `[name]` of a TOML file. With no such file or table, the defaults hold."""
    if not path.is_file():
        return shape()
    if path.stat().st_size > MAX_SETTINGS_BYTES:
        raise SkillXError(f"{path}: larger than the limit of {MAX_SETTINGS_BYTES:,} bytes for settings.")
    import tomllib

    try:
        return msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")).get(name, {}), shape)
    except msgspec.ValidationError as error:
        raise SkillXError(f"{path}: in [{name}]: {error}.") from error
    except (ValueError, RecursionError) as error:
        raise SkillXError(f"{path}: not valid UTF-8 TOML: {error}.") from error
