"""Tells what documentation makes up from the real thing. Both are masked; only the real thing is worth a finding."""

import re

MADE_UP = (
    r"(?i)example|sample|your|dummy|fake|placeholder|change.?me|redacted|replace|xxx|\*\*|\.\.\.|…|[<>{}\[\]$]"
    r"|(?<![a-z])(?:my|test|demo|foo|bar|here|mock)(?![a-z])|abcd|1234|0123|(.)\1{4}"
)
# RFC 2606's domains, those that authors use as if they were among them, and mailboxes of a role and not a person.
NO_PERSON = (
    r"(?i).*@(?:.*\.)?(?:\w*(?:company|domain|corp|acme|org|site|app|host|server|client|email|startup|agency)\w*"
    r"|\w|co|contoso|evil|attacker|target|university)\.\w+|.*\.(?:local|invalid|internal|localhost|edu)"
    r"|(?:.*no-?reply.*|user\w*|admin|info|support|help|hello|contact|sales|security|team|dev|bot|actions?|name|you|me"
    r"|e?mail|someone|privacy|legal|press|billing|john\W?\w*|jane\W?\w*|alice|bob|first\W?last|\w)@.*|.*gserviceaccount.*"
)
NO_HOME = (
    r"(?i).*[/\\](?:\w*user\w*|you|me|name|\w|dev\w*|admin\w*|runner|ubuntu|node|app\w*|vscode|jovyan|claude|agent"
    r"|sandbox|oai|deploy|ci|git|pi|kali|project|workspace|john\w*|jane\w*|alice|bob|someone|用户名?)"
)
MIN_SECRET_LENGTH = 12  # Shorter ones in documentation were all examples.


def is_sample(kind: str, value: str) -> bool:
    if kind == "private":
        return False
    if kind == "secret" and value.startswith("-----BEGIN"):
        return len(value) < 120
    if re.search(MADE_UP, value[:200]):
        return True
    if kind == "secret":
        words = re.search(r"(?i)secret(?!_\w{24})|passw|token|[-_]key|^\D*\d{0,4}\W?$", value[:200])
        return len(value) < MIN_SECRET_LENGTH or words is not None
    if kind in ("email", "home"):
        return re.fullmatch(NO_PERSON if kind == "email" else NO_HOME, value[:200]) is not None
    digits = re.sub(r"\D", "", value)
    return len(set(digits)) <= 4 or re.search(r"555|1234|0000|8888|^1?8(?:00|88|77|66)", digits) is not None
