"""Findings as other programs read them."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from msgspec.structs import replace

from skillx import __version__
from skillx.review.finding import Finding
from skillx.review.rules import RULES

SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def located(findings: Iterable[Finding], root: Path, start: Path) -> list[Finding]:
    """With paths relative to `start` in place of the library's `root`, where they are under it."""
    top = f"{start}{os.sep}"
    paths = ((finding, os.path.normpath(os.path.join(root, finding.path))) for finding in findings)
    return [replace(finding, path=path.removeprefix(top).replace(os.sep, "/")) for finding, path in paths]


def sarif(findings: Sequence[Finding]) -> dict[str, Any]:
    """SARIF 2.1.0, for code scanning."""
    rules = [
        {
            "id": rule.name,
            "shortDescription": {"text": rule.summary},
            "help": {"text": rule.explanation},
            "defaultConfiguration": {"level": rule.severity},
        }
        for rule in RULES.values()
    ]
    results = [
        {
            "ruleId": finding.rule,
            "level": finding.severity,
            "message": {"text": f"{finding.message} {finding.mend}"},
            "locations": [
                {
                    "physicalLocation": {
                        "artifactLocation": {"uri": quote(finding.path, errors="replace")},
                        "region": {"startLine": finding.line},
                    }
                }
            ],
            "partialFingerprints": {"skillx/v1": finding.key},
        }
        for finding in findings
    ]
    driver = {"name": "skillx", "version": __version__, "rules": rules}
    return {"$schema": SARIF_SCHEMA, "version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": results}]}


def annotation(finding: Finding) -> str:
    """A GitHub Actions workflow command, which a card's text can neither end nor add to."""
    path = _escaped(finding.path).replace(":", "%3A").replace(",", "%2C")
    message = _escaped(f"{finding.message} {finding.mend}")
    return f"::{finding.severity} file={path},line={finding.line},title=skillx {finding.rule}::{message}"


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
