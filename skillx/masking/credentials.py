"""Secrets that their shape, or their place in a URL, a header or a command, gives away."""

import re
from itertools import pairwise

from skillx.masking.labels import is_reference
from skillx.masking.scanning import Rule

# The start of a word, also after an escape such as `\n` or `%3D`, whose last character is a letter.
START = r"(?:\b|\\[nrt]|%[0-9A-F]{2})"
PROVIDERS = (
    r"sk-[\w-]{20,}",  # OpenAI, Anthropic, DeepSeek, OpenRouter, DashScope, Moonshot, Langfuse
    r"[sr]k_(?:live|test)_\w{10,}|whsec_[\w+/=]{16,}",  # Stripe
    r"gh[pousr]_\w{20,}|github_pat_\w{20,}",
    r"gl(?:pat|ptt|rt|dt|cbt|oas)-[\w.-]{19,}\w",  # GitLab
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16,}|ABSK[\w+/=]{20,}",  # AWS
    r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}|1//0[\w-]{30,}",  # Google
    r"(?:xox[abeoprs]|xapp)-[\w-]{10,}",  # Slack
    r"(?:hf|npm|r8|gsk|pcsk|lsv2|sbp|sb_secret|ntn|lin_api|nfp|figd|sntry[su]|gl(?:sa|c))_\w{24,}",
    r"(?:do[opr]_v1|shp(?:at|ca|pa|ss)|dckr_pat|rubygems|secret)_[\w-]{24,}",
    r"(?:pypi|xai|pplx|tvly|nvapi|PMAK|NRAK|xkeysib|sq0(?:atp|csp))-[\w-]{20,}",
    r"(?:hv[sbr]|dp\.(?:pt|st))\.[\w.-]{23,}\w|ATATT[\w=-]{20,}|AGE-SECRET-KEY-1\w{20,}",  # Vault, Doppler, Atlassian
    r"SG\.[\w-]{16,}\.[\w-]{16,}|(?:SK|key-|dapi)[0-9a-f]{32,}",  # SendGrid, Twilio, Mailgun, Databricks
    r"[0-9a-f]{32}(?:-us\d\d?|\.[A-Za-z0-9]{16})\b",  # Mailchimp, Zhipu
    r"LTAI[A-Za-z0-9]{12,}|AKID[A-Za-z0-9]{13,}|AKLT[\w-]{20,}",  # Alibaba, Tencent, Volcengine
    r"[MNO][\w-]{22,}\.[\w-]{6}\.[\w-]{27,}",  # Discord
    r"eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)*",  # JSON Web Tokens
    r"\$(?:2[aby]|argon2id?|apr1|[56y])\$[\w$./+=,]{20,}",  # Password hashes
)
KEY_KIND = r"[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
# Between the lines of a key: line ends, real or escaped, and what a diff, a numbered listing or source code adds.
KEY_GAP = r"""(?:[\s"',>#*+|:→-]|\\+[nr]|\d+[\t→:|])+"""
KEY_LINE = r"[A-Za-z0-9+/=]"
KEY_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*"
WORD = r"""("[^"\n]+"|'[^'\n]+'|[^\s"'`]+)"""
# In random letters the case changes about every second character; in camelCase words, every third at most.
RANDOM_CHANGES = 0.45


def _is_random(data: bytes, start: int, end: int) -> bool:
    text = data[start : min(end, start + 64)]
    if text.islower() or text.isupper() or text.isalpha() or text.isdigit():
        return False  # Hashes and numbers.
    if re.search(rb"(?:h1:|sha\d+[-:]|base64,|[+/]|(?:msg|toolu|call|req)_)$", data[max(0, start - 8) : start]):
        return False
    classes = [byte >> 5 for byte in text]
    return sum(a != b for a, b in pairwise(classes)) >= RANDOM_CHANGES * len(text)


def _is_not_prose(data: bytes, start: int, end: int) -> bool:
    """`sk-learn-compatible-estimators` and `hf_hub_download_with_retries` only start like keys."""
    text = data[start:end]
    return not re.fullmatch(rb"(?:[A-Za-z][a-z]{0,14}\d?[-_.]){2,}[A-Za-z][a-z]{0,14}\d?", text) or b"xox" in text


def _is_literal(data: bytes, start: int, end: int) -> bool:
    return not is_reference(data[start:end].strip(b"\"'"))


def _is_token(data: bytes, start: int, end: int) -> bool:
    """As opposed to the next word in "Basic authentication failed"."""
    return _is_literal(data, start, end) and not re.fullmatch(rb"[A-Z]?[a-z]{1,19}(?:[-/][a-z]+)*\.?", data[start:end])


def _placed(pattern: str) -> Rule:
    return Rule("secret", pattern, _is_literal, echoes=True)


RULES = (
    Rule("secret", rf"(?:{START}|\B)({PROVIDERS[-1]})"),
    Rule("secret", rf"{START}({'|'.join(PROVIDERS[:-1])})", _is_not_prose),
    Rule("secret", r"\d{8,}:AA[\w-]{30,}"),  # Telegram
    Rule(
        "secret",
        rf"-----BEGIN{KEY_KIND}(?:(?:{KEY_GAP})?(?:{KEY_HEADER}|{KEY_LINE}{{16,}}))+"
        rf"(?:(?:{KEY_GAP}{KEY_LINE}+){{0,2}}(?:{KEY_GAP})?-----END{KEY_KIND})?",
    ),
    Rule("secret", rf"-----BEGIN{KEY_KIND}(?:{KEY_GAP}|{KEY_LINE}|\.)+-----END{KEY_KIND}", certain=False),
    Rule("secret", rf"(?:{KEY_LINE}{{40,}}{KEY_GAP})+(?:{KEY_LINE}+{KEY_GAP}){{0,2}}-----END{KEY_KIND}"),
    Rule("secret", r"[A-Za-z0-9]{32,}", _is_random, certain=False),
    _placed(r"(?:AKIA|ASIA)[A-Z0-9]{16}\W{1,4}([A-Za-z0-9+/]{40})"),
    _placed(r"""://[^\s:/@"'<>]*:([^\s/"'<>]+)@[\w\[$<{]"""),
    _placed(r"""://[\w.-]+:([^\s\d/"'<>@][^\s"'<>@]*)@[\w.-]+[:/]"""),  # A password with a slash that nobody escaped.
    _placed(r"://([\w-]{20,})@"),
    _placed(r"\b\w+:([^\s:@]+)@tcp\("),
    _placed(r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,})"),
    _placed(r"(?:discord(?:app)?\.com/api/webhooks|/bot/v2/hook|webhook\.office\.com/webhookb2)/([\w/@-]{20,})"),
    _placed(r"[?&](?:key|sig|(?:X-Amz-|X-Goog-)?Signature|code)=([\w%+/=.~-]{16,})"),
    Rule("secret", r"\b(?:[Bb]earer|Basic) +([\w+/=.~-]{8,})", _is_token, echoes=True),
    Rule(
        "secret",
        r"""(?i)authorization\\?["']?\]? ?[:=] *\\?["']?(?:[a-z]+ )?([\w+/=.~:-]{6,})(?:$|[^(\w.])""",
        _is_token,
        True,
    ),
    _placed(r"""(?i)(?:\bcookie\\?["']?: *|--cookie[ =]|\bcurl .* -b )\\?["']?([\w.-]+=[^\r\n"'\\`]+)"""),
    _placed(r"""\b(?:curl|wget|https?)\b[^\n|;]* (?:-u|--user|--auth|-a)[ =]?["']?[^\s:"']*:([^\s"'`]+)"""),
    _placed(rf"\b(?:mysql\w*|mariadb)\b[^\n|;&]* -p{WORD}"),
    _placed(
        rf"\b(?:sshpass|(?:(?:docker|podman|az|oc|registry) login|mongo(?:sh|dump|restore)?) (?:[^\n|;&]* )?)\s?-p ?{WORD}"
    ),
    _placed(rf"\b(?:redis-cli [^\n|;&]*?-a|sqlcmd [^\n|;&]*?-P) {WORD}"),
    _placed(r"(?i)\b(?:identified by|(?:with|encrypted|login) password) '([^'\n]+)'"),
    _placed(r"\blogin\s+\S+\s+password\s+(\S*[\d_!@#]\S*)"),  # .netrc
)
