"""Applies rules, and turns what they saw into findings."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple

from skillx.cards.layout import SETTINGS
from skillx.cards.library import Library
from skillx.errors import SkillXError
from skillx.keys import key_of
from skillx.masking import Masker, MaskSettings
from skillx.review.finding import Finding, Flaw, Rule, Severity
from skillx.review.policy import IGNORE_COMMENT, RULE_NAME, DoctorSettings, card_levels, level_of
from skillx.review.rules import RULES
from skillx.review.rules.library import Survey
from skillx.review.subject import Scope, Subject
from skillx.settings import T


class Checked(NamedTuple):
    findings: list[Finding]
    silenced: int = 0
    """How many more the cards themselves turned off."""


def scope_of(library: Library, others: Mapping[str, str] | None = None) -> Scope:
    """A library's settings for review. Where they are wrong, the defaults hold and the scope says why.

    Given the `others` that SkillX reads, each as `module:Class`, it checks those too, and that there are no more.
    """
    faults: dict[str, None] = {}

    def table(name: str, shape: type[T]) -> T:
        try:
            return library.settings(name, shape)
        except SkillXError as error:
            cause = str(error).removeprefix(f"{library.root / SETTINGS}: ")
            faults[cause[0].upper() + cause[1:]] = None
            return shape()

    settings, mask = table("doctor", DoctorSettings), table("mask", MaskSettings)
    try:
        Masker(mask.patterns)
    except SkillXError as error:
        faults[str(error)], mask = None, MaskSettings()
    if others and not faults and (file := library.file(SETTINGS)).is_file():
        import tomllib
        from pkgutil import resolve_name

        for name in tomllib.loads(file.read_text(encoding="utf-8-sig")).keys() - {"doctor", "mask"}:
            if name in others:
                table(name, resolve_name(others[name]))
            else:
                faults[f"`{name}` is not a table of settings. They are doctor, mask, {', '.join(others)}."] = None
    faults |= {f"In [doctor.rules]: {no_such_rule(name)}": None for name in settings.rules if name not in RULES}
    return Scope(library, settings, mask, tuple(sorted(faults)))


def no_such_rule(name: str) -> str:
    close = get_close_matches(name, RULES, n=1)
    return f"No rule is named `{name}`." + (f" Did you mean `{close[0]}`?" if close else "")


def check_card(subject: Subject, rules: Iterable[Rule[Subject]]) -> Checked:
    card, settings, findings, silenced = subject.card, subject.scope.settings, [], 0
    own, ignored = card_levels(card), _ignored_lines(subject)
    for rule in (rule for rule in rules if card.status != "archived" or rule.concern == "leak"):
        level = level_of(rule, settings, own, candidate=card.status == "candidate")
        if level == "off" and rule.name not in own:
            continue
        for flaw in rule.check(subject):
            if level == "off" or flaw.line in ignored.get(rule.name, ()):
                silenced += 1
            else:
                findings.append(_finding(rule, level, flaw._replace(path=flaw.path or card.path), card.name))
    return Checked(findings, silenced)


def check_library(survey: Survey, rules: Iterable[Rule[Survey]]) -> Checked:
    entries, findings, silenced = {entry.path: entry for entry in survey.entries}, [], 0
    for rule in rules:
        for flaw in rule.check(survey):
            entry = entries.get(flaw.path)
            own, candidate = (entry.levels, entry.status == "candidate") if entry else ({}, False)
            if (level := level_of(rule, survey.scope.settings, own, candidate=candidate)) != "off":
                findings.append(_finding(rule, level, flaw, entry.name if entry else flaw.path))
            silenced += level == "off" and rule.name in own
    return Checked(findings, silenced)


def _finding(rule: Rule[Any], severity: Severity, flaw: Flaw, owner: str) -> Finding:
    return Finding(
        rule=rule.name,
        severity=severity,
        path=flaw.path,
        line=flaw.line,
        message=flaw.message,
        mend=flaw.mend,
        fixable=flaw.fix is not None,
        key=key_of(rule.name, severity, owner, flaw.about),
    )


def _ignored_lines(subject: Subject) -> dict[str, set[int]]:
    """By rule, the lines under a `skillx-ignore` comment: its own, or if it stands alone, the next line or block."""
    ignored: dict[str, set[int]] = defaultdict(set)
    for hit in subject.find(IGNORE_COMMENT):
        line = hit.line + (not (hit.before + hit.after).strip())
        for name in re.findall(RULE_NAME, hit.text.partition("skillx-ignore")[2]):
            ignored[name].update(range(line, subject.card.outline.fences.get(line, line) + 1))
    return ignored
