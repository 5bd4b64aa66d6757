"""Values that the key, flag or words before them give away: `password=`, `"first_name":`, `--token`, `密码是`."""

import re
from functools import lru_cache

from skillx.masking.scanning import Found, Rule, decode, encode

# How keys end, with `_` for any break between words, or none.
KEYS = {
    "password": r"pass_(?:word|wd|phrase|code)(?:\d|_hash|_confirm(?:ation)?)?|pwd|pass|密码|口令",
    "token": r"(?:token|secret|credential)(?:_value|_string)?|credentials|secrets|auth|pat"
    r"|(?:api|access|secret|private|app|account|signing|encryption|master|licen[sc]e|auth|client|subscription|service"
    r"|admin|role|shared)_keys?(?:_base|_data)?|密钥|秘钥|令牌",
    "code": r"cv[vc]2?|pin(?:_code)?|otp|(?:security|verification)_code|验证码",
    "name": r"(?:first|last|middle|given|family|sur|full|real|legal|customer|contact|recipient|passenger|patient|guest"
    r"|employee|holder)_name|card_holder|姓名|收件人|收货人|联系人|持卡人",
    "person": r"customer|recipient|passenger|patient|guest|contact|buyer|客户|顾客",
    "address": r"address(?:_line)?_\d?|street|住址|地址",
    "postcode": r"zip(?:_code)?|post(?:al)?_code|邮编|邮政编码",
    "phone": r"(?:(?:tele|cell)?phone|mobile|tel|fax)(?:_number|_no)?|(?:电话|手机)(?:号码?)?",
    "birthday": r"dob|date_of_birth|birth_(?:date|day)|生日|出生日期",
    "id-number": r"ssn|social_security(?:_number)?|passport(?:_number|_no)?|(?:national|tax)_id|id_(?:card|number)"
    r"|licen[sc]e_number|(?:身份证|护照)(?:号码?)?",
    "card": r"card_(?:number|no)|credit_card|卡号",
    "account": r"iban|(?:account|routing)_number|bank_account|银行账号",
    "user": r"user_(?:name|id)|用户名",
}
# What such a value looks like, so that `"address": "127.0.0.1"` and `"zip": true` stay.
SHAPES = {
    "code": r"\d{3,8}\b",
    "name": r"[\u4e00-\u9fff·]{2,4}|(?:[A-ZÀ-Þ][^\W\d_]*)(?:(?:[ '’-]|\. )[A-ZÀ-Þ][^\W\d_]*){0,3}(?![\w(.\[])",
    "person": r"[A-ZÀ-Þ][a-zß-ÿ]+(?: [A-Z]\.)?(?:[ -][A-ZÀ-Þ][a-zß-ÿ]+){1,2}(?=$|[\r\n,;]| [<(])",
    "address": r"""\d+[A-Za-z]?,? [A-Z\d][^\n"';|\\]{3,80}|[\u4e00-\u9fff]{2,}[省市区县路街][\w-]{2,60}""",
    "postcode": r"(?:\d{4,6}(?:-\d{4})?|[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z][A-Z\d])\b",
    "phone": r"\+?\(?\d(?:[ .()-]{0,2}\d){6,15}",
    "birthday": r"\d{1,4}[-/.年]\d\d?[-/.月]\d{1,4}日?|\d{8}|(?:\d\d? [A-Z][a-z]+|[A-Z][a-z]+ \d\d?),? \d{4}",
    "id-number": r"[A-Z]{0,3}\d(?:[ -]?\d){5,20}[A-Zx]?",
    "card": r"\d(?:[ -]?\d){11,18}",
    "account": r"[A-Z]{0,2}\d(?: ?[\dA-Z]){5,32}",
    "user": r"[A-Za-z]{2,}[._][A-Za-z]{2,}[._]?\d+\b",
}
# Quotes show where a value ends, so that more will do.
QUOTED_SHAPES = {
    "name": r"[^\W\d_]+(?:(?:[ '’·-]|[,.] )[^\W\d_]+){0,4}\.?",
    "address": r"(?=.*(?:\w,? \w|[\u4e00-\u9fff]))(?![^\d\u4e00-\u9fff]*$).{4,200}",
    "user": r"(?![\da-f-]+$)[^\W\d_]{2}[\w.-]{0,40}[^\W_]",
}
ORDINARY = re.compile(
    r"(?i)true|false|null|nil|none|undefined|yes|no|on|off|str(?:ing)?|bytes|int|bool(?:ean)?|any|text|required"
    r"|optional|missing|invalid|expired|incorrect|wrong|empty|unknown|include|omit|same-origin|inherit|read|write"
    r"|bearer|basic|default|user(?:name)?|root|admin|test|name|first|last|password|secret|token"
)
NOT_KEYS = ("PASS", "Pass", "pat", "fullname")  # A verdict, a pattern, a module.
WEAK_PASSWORDS = {("password", word) for word in ("root", "admin", "test", "secret")}
REFERENCE = re.compile(
    rb"\\*\$(?:[{(]|[A-Z_][A-Z\d_]*\b|[a-z_]+\b|\d$|env:)|\{|<[^<>]*(?:>|$)|%(?:\w+%|[svq]$|\()|#\{|\[\w+\]$|[*.]+$"
    rb"|\xe2\x80[\xa2\xa6]"
)
MAX_VALUE_BYTES = 16_384  # Longer than the headers that servers accept.
QUOTED = re.compile(
    rb"""[bru]?(?:\\+"(.*?)\\+"|"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|`([^`\s]*)`|\xe2\x80\x9c(.*?)\xe2\x80\x9d)"""
)
# Up to a space, a quote, Chinese text, an escaped line end or the next parameter.
BARE = re.compile(rb"""["']?((?:(?![&;,][\w.-]{1,40}[=:]|\\[nr"]|</)[^\s"'`\x80-\xff])*)""")
CODE = re.compile(
    rb"[&*!-]?[A-Za-z_][\w?]*(?:(?:\.|::|->)[A-Za-z_][A-Za-z_?]*\d?)*(?:[(\[{<].*|(?<=[a-z])\.[A-Za-z_]+!?)|[(\[|>=~/].*|\.+/.*"
)
SEPARATOR = r"""(?:\\*["'`]|\*\*)?\]?[ \t]*(?:=>|:=|[:=：]|[是为]：?| is:? )(?:\*\*)?[ \t]*"""


def is_reference(value: bytes) -> bool:
    """Whether this only stands for a value: `$TOKEN`, `{{ key }}`, `<secret>`, `****`."""
    return not value or REFERENCE.match(value) is not None


@lru_cache(maxsize=4096)
def label_of(key: str) -> str | None:
    """Which of `KEYS` a key ends in."""
    words = re.sub(r"(?<=[a-z\d])(?=[A-Z])|[-. ]", "_", key[-80:]).lower()
    if re.search(r"(?:page|next|continuation|cursor|sync|cancel(?:lation)?|[be]os|pad|unk|public_key)_?token$", words):
        return None
    if re.search(r"[A-Z]_KEY$", key) and not re.search(r"(?:primary|foreign|cache|sort|partition|public)_key", words):
        return "token"
    if words.endswith(("password", "passwd")):
        return "password"
    return (
        None if key.rpartition(".")[2] in NOT_KEYS else next((n for n, ends in _endings() if ends.search(words)), None)
    )


def kind_under(label: str, value: str) -> str | None:
    """The kind of a whole value that stands under a label, if it is private."""
    if is_reference(encode(value)) or (ORDINARY.fullmatch(value) and (label, value) not in WEAK_PASSWORDS):
        return None
    if label == "password":
        sentence = (
            r"\b(?:is|be|not|must|your|the|required|invalid|password)\b.*\s|\s.*(?:[.:]|required|password)$|[请不]"
        )
        return None if re.search(sentence, value[:200], re.I) else "secret"
    if label == "token":
        return (
            None
            if re.fullmatch(r"(?s).{0,5}|[A-Z]+(?:_[A-Z]+)+|[~.]*/[a-z./_-]*|https?://.*|.*\s.*", value)
            else "secret"
        )
    fits = re.fullmatch(SHAPES[label], value) or re.fullmatch(QUOTED_SHAPES.get(label, "$^"), value)
    return {"code": "secret", "person": "name"}.get(label, label) if fits else None


@lru_cache(maxsize=1)
def _endings() -> list[tuple[str, re.Pattern[str]]]:
    return [(name, re.compile(rf"(?<![a-z])(?:{ends.replace('_', '_?')})$")) for name, ends in KEYS.items()]


def _read(data: bytes, start: int, end: int) -> tuple[Found | None, int]:
    """The value after the key and separator at this span."""
    announcement = decode(data[max(start, end - 200) : end].lstrip(bytes(range(0x80, 0xC0))))
    key, separator = _split(announcement)
    if not (label := label_of(key)) or data.startswith((b":", b"="), end) or (key, separator) == ("pass", ": "):
        return None, end
    if quoted := QUOTED.match(data, end, end + MAX_VALUE_BYTES):
        first, last = quoted.span(quoted.lastindex or 0)
        # In `print("Password: " + typed + "\n")` the quote closes a string.
        kind = None if re.match(rb"[ ,)]", quoted[0][1:]) else kind_under(label, decode(data[first:last]))
        return (Found(kind, first, last, True), last) if kind else (None, end)
    if separator == ">":
        last = data.find(b"<", end, end + 1024)
        kind = kind_under(label, decode(data[end:last])) if last > 0 and data.startswith(b"</", last) else None
        return (Found(kind, end, last, True), last) if kind else (None, end)
    if label in SHAPES:
        shaped = re.match(SHAPES[label], data[end : end + 256].decode(errors="ignore"))
        kind = shaped and kind_under(label, shaped[0])
        return (Found(kind, end, end + len(encode(shaped[0])), True) if shaped and kind else None), end
    bare = BARE.match(data, end)
    assert bare
    value = bare[1].rstrip(b".,;:?)]}\\")
    first, last = bare.start(1), bare.start(1) + len(value)
    line = data[max(0, start - 8) : start], data[last : last + 2]
    secret = kind_under(label, value.decode()) and _is_literal(label, key, separator, value, *line)
    return (Found("secret", first, last, True), last) if secret else (None, max(end, last - 80))


@lru_cache(maxsize=4096)
def _split(announcement: str) -> tuple[str, str]:
    separator = re.search(rf"(?:{SEPARATOR}|>| +)$", announcement)
    assert separator
    return announcement[: separator.start()].lstrip("<"), separator[0]


def _is_literal(label: str, key: str, separator: str, value: bytes, before: bytes, after: bytes) -> bool:
    """Whether a value with no quotes is a secret, and not code or the next word of a sentence."""
    if CODE.fullmatch(value[:200]) or value.startswith(b"-") or len(value) < 4:
        return False
    if not re.fullmatch(rb"[&*]?[A-Za-z_-]+|u?int\d+|[A-Za-z]*(?i:token|key|password|secret)\d", value[:200]):
        return not re.fullmatch(rb"\d{1,7}(?:[.:/]\d+.*)?", value[:200]) or (label == "password" and value.isdigit())
    if separator == "=" and (key.isupper() or key.startswith("-")):
        return True
    if label == "token":
        return len(value) >= 20 and value.isalpha() and not re.search(rb"(?i)token|key|secret|cred|auth", value)
    if key.startswith("-") or not separator.isascii():
        return not re.fullmatch(rb"flag|option|argument|and|for|with|[A-Z_]+", value)
    if re.fullmatch(rb"(?i)(?:\w*_)?(?:password|passwd|pwd)(?:_\w*)?|[a-z]+Password", value[:200]) and b"_" in value:
        return False
    ends_line = after[:1] in b"\r\n" or after == b"\\n"
    if "is" in separator:
        return before.lower().endswith(b"my ") and not value.endswith((b"ed", b"ing"))
    return ends_line or (separator == "=" and after[:1] not in b",)")


def _rule(labels: list[str], certain: bool) -> Rule:
    ends = "|".join(KEYS[label] for label in labels).replace("_", "[-_ ]?") + ("|_key" if certain else "")
    key = rf"[\w.-]*(?:{ends})"
    hint = rf"""(?i)(?:{ends})(?:[\\"'`*\] \t]*[:=：是为>]| is)|--{key} """
    return Rule("", rf"(?i){key}{SEPARATOR}|--{key} +|<{key}>", hint=hint, certain=certain, read=_read)


RULES = (_rule(["password", "token"], certain=True), _rule(list(SHAPES), certain=False))
