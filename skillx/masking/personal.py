"""Personal data that its shape gives away. The libraries that check it are imported only once there is a candidate."""

import re

from skillx.masking.scanning import Rule

CONTEXT_BYTES = 32  # How far back a word such as "run" still says what a number is.
SHARED_HOMES = re.compile(rb"(?i)shared|public|default|linuxbrew|\.+|.*\.(?:html?|[jt]sx?|vue|py|php|md)")
NOT_DOMAINS = (b".png", b".jpg", b".svg", b".webp", b".js", b".ts", b".json", b".service", b".patch", b".tgz")
FOLDER = r"[\w.\x{c0}-\x{1fff}\x{4e00}-\x{9fff}-]+"
HAN = r"[\x{4e00}-\x{9fff}]"
PERSON = r"[A-Z][a-zà-ÿ]+(?:[ '-][A-Z][a-zà-ÿ]+){0,3}"
STREET = r" (?:Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Drive|Dr|Court|Ct|Way|Place|Terrace|Parkway)\b"
# `"name": "..."` in JSON that is text, and the keys that make its object a person's.
NAME_KEY = r"""["']name\\?["']: ?\\?["']([^"'\\\n<$]+)\\?["']"""
CONTACT_KEY = r"""["'](?:email|phone|mobile|dob|zip)\w*\\?["']:"""
PERSON_KEY = r"""["'](?:customer|user|author|recipient|contact)\\?["']: ?\{"""
LONG_NUMBER = r"\b\d{4}(?:\d{10}|[ -]\d{4}[ \d-])"
CALL_ME = r"(?i)\b(?:(?:call|text|reach) (?:me|us|him|her)|phone|mobile|my number)\b"
HOUSE = r"(?:路|街|道|巷|弄|胡同) ?\d+ ?号"


def _before(data: bytes, start: int, pattern: bytes) -> bool:
    return re.search(pattern + rb"\Z", data[max(0, start - CONTEXT_BYTES) : start]) is not None


def _is_alone(data: bytes, start: int, end: int) -> bool:
    """Whether a number is no part of a longer one, a path, a sum or an identifier, and is not called an id."""
    labelled = rb"(?:\d[.-]|[/#]|(?:(?i:\b(?:run|job|view|watch|rerun|size|order|id))|_id|Id|ID)s?\W{1,5})"
    return not _before(data, start, labelled) and not re.match(rb"[.-]\d|/|\*\d| (?:bytes|ns)\b", data[end : end + 7])


def _is_email(data: bytes, start: int, end: int) -> bool:
    address = data[start:end]
    in_url = _before(data, start, rb"://(?:[^\s/@]*:)?")
    return not (in_url or address.startswith(b"git@") or address.endswith(NOT_DOMAINS) or data.startswith(b"(", end))


def _is_phone(data: bytes, start: int, end: int) -> bool:
    if _before(data, start, rb"[\w)]") or re.fullmatch(rb"\+\d+\.\d+", data[start:end]):
        return False
    import phonenumbers

    return phonenumbers.is_possible_number_string(data[start:end].decode(), "ZZ")


def _is_card(data: bytes, start: int, end: int) -> bool:
    if not _is_alone(data, start, end):
        return False
    from stdnum import luhn

    return bool(luhn.is_valid(re.sub(r"\D", "", data[start:end].decode())))


def _is_iban(data: bytes, start: int, end: int) -> bool:
    from stdnum import iban

    return bool(iban.is_valid(data[start:end].decode(), check_country=False))


def _is_home(data: bytes, start: int, end: int) -> bool:
    """As opposed to the route in `example.com/home/news`, or the folder in `src/home/views`."""
    inside = (
        data[start - 1 : start].isalnum()
        or data[start - 1 : start] in (b"}", b"@", b"~")
        or data.endswith(b"./home", 0, start + 5)
    )
    if inside and not _before(data, start, rb"(?:\\[nrt]|\s-[A-Za-z]|\b[ab]|\d+m|/(?:var|Volumes/Data|export))"):
        return False
    return not SHARED_HOMES.fullmatch(data[start:end].replace(b"\\", b"/").rpartition(b"/")[2])


def _likely(kind: str, pattern: str, hint: str = "", echoes: bool = False) -> Rule:
    return Rule(kind, pattern, hint=hint, echoes=echoes, certain=False)


RULES = (
    Rule(
        "email",
        r"(?:\\[nrt])?((?:[oOdD]')?[A-Za-z0-9À-ÿ](?:[\w.%+À-ÿ-]|\.[oOdD]')*(?:@|%40)(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,})\b",
        _is_email,
        r"\w(?:@|%40)[\w.-]+\.[A-Za-z]",
    ),
    Rule("phone", r"\+[1-9](?:[ .-]?\(?\d\)?){7,14}\b", _is_phone, r"\+[1-9][\d .()-]{8}"),
    Rule("phone", r"(?:\b1[ .-])?(?:\(\d{3}\) ?\d{3}[ .-]|\b\d{3}-\d{3}-|\b\d{3}\.\d{3}\.)\d{4}\b", _is_alone),
    Rule("phone", r"\b(?:1[3-9]\d(?:\d{8}|[ -]\d{4}[ -]\d{4})|0[1-9]\d{1,2}-\d{7,8})\b", _is_alone),
    Rule(
        "card",
        r"\b(?:(?:[456]\d|2[2-7]|35)\d\d(?:\d{12}(?:\d{3})?|(?:[ -]\d{4}){3}(?:[ -]\d{3})?)"
        r"|3[0467]\d\d[ -]?\d{6}[ -]?\d{4,5})\b",
        _is_card,
        LONG_NUMBER,
    ),
    _likely("card", r"(?i)(?:\bcard|visa|卡)[^\d\n]{1,16}(\d{4}(?:[ -]?\d{4}){3}\d{0,3})\b", LONG_NUMBER),
    _likely("card", r"\b62\d{17}\b", LONG_NUMBER),  # Not all of UnionPay's have a check digit.
    _likely("phone", rf"{CALL_ME}[a-z ]{{0,12}} (\d(?:[ -]?\d){{9,10}})\b", CALL_ME + r"[a-z ]* \d\d\d"),
    _likely("postcode", r"(?i)\b(?:zip|postal) ?code (\d{5,6})\b", echoes=True),
    Rule(
        "account", r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){3,7}(?: ?[A-Z0-9]{1,3})?\b", _is_iban, r"\b[A-Z]{2}\d\d[ A-Z\d]{5}"
    ),
    Rule("id-number", r"\b[1-8]\d{5}(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d{4}[\dXx]\b", hint=r"\b\d{17}"),
    Rule("id-number", r"\b\d{3}-\d\d-\d{4}\b", _is_alone),
    Rule("home", rf"/(?:Users|home)/{FOLDER}", _is_home, "/(?:Users|home)/"),
    Rule(
        "home",
        rf"(?:\b[A-Za-z]:|/mnt/[a-z]|\B/[a-z])[\\/]+[Uu]sers[\\/]+(?:{FOLDER}(?: [A-Z]{FOLDER})?)",
        _is_home,
        r"(?::|/[a-z])[\\/]+[Uu]sers",
    ),
    # A home folder as agents spell it in a project's name, and in a long listing an owner other than root.
    _likely("user", r"(?:/|--)-?(?:Users|home)-(\w+)-"),
    _likely("user", r"[w-][xtT-][@+.]? +\d+ ((?:[a-qs-z]|r[a-np-z]|ro[a-np-z])[\w.-]* +[a-z][\w.-]*) +\d"),
    _likely("name", rf"\b(?:[Mm]y (?:full )?name is|Mrs?\.|Ms\.) ({PERSON})", r" name is|\bM(?:rs?|s)\.", echoes=True),
    _likely("name", r"(?:Author|Committer|-[Bb]y): +([^\s<>][^\n<>:]*?) <[^\s<>]+@", "(?:Author|Committer|-[Bb]y): "),
    _likely(
        "name", rf"(?:我叫|我的(?:名字|姓名)[是叫])({HAN}{{2,3}})(?:$|[\s，。,.；！、])", "我叫|我的[名姓]", echoes=True
    ),
    _likely("name", rf"{NAME_KEY}[^{{}}]*?{CONTACT_KEY}", CONTACT_KEY, echoes=True),
    _likely("name", rf"(?:{CONTACT_KEY}|{PERSON_KEY})[^{{}}]*?{NAME_KEY}", f"{CONTACT_KEY}|{PERSON_KEY}", echoes=True),
    _likely("address", rf"\b\d+(?: [A-Z][a-z]+| \d+(?:st|nd|rd|th))+{STREET}", STREET),
    _likely(
        "address",
        rf"(?:{HAN}{{2,3}}省)?{HAN}{{2,3}}[市区县]{HAN}{{1,16}}{HOUSE}(?:院?[\dA-Z-]+(?:号楼|单元|[栋幢座楼层室]))*",
        HOUSE,
    ),
)
