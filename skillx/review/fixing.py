"""Makes the safe repairs."""

from collections.abc import Iterable

from skillx.cards.writer import writing
from skillx.review.doctor import subject_of
from skillx.review.finding import Finding
from skillx.review.rules import RULES
from skillx.review.subject import Scope


def fix(scope: Scope, findings: Iterable[Finding], *, dry_run: bool = False) -> list[Finding]:
    """Repair those of the findings that can be, and return them."""
    wanted = {(finding.path, finding.rule, finding.line): finding for finding in findings if finding.fixable}
    repaired = []
    with writing(scope.library, dry_run=dry_run) as change:
        for card in scope.library.read(sorted({path for path, _, _ in wanted})).cards:
            subject, text = subject_of(scope, card), card.text
            for rule in RULES.values():
                asked = any(key[:2] == (card.path, rule.name) for key in wanted)
                for flaw in rule.check(subject) if asked else ():
                    if flaw.fix and (finding := wanted.get((card.path, rule.name, flaw.line))):
                        text = flaw.fix(text)
                        repaired.append(finding)
            change.edit(card, text)
    return repaired
