"""Personal data that its shape gives away. The libraries that check it are imported only once there is a candidate."""

import re

from skillx.masking.scanning import Rule

CONTEXT_BYTES = 32  # How far back a word such as "run" still says what a number is.
SHARED_HOMES = rb"(?i)shared|public|default|linuxbrew|\.+|.*\.(?:html?|[jt]sx?|vue|py|php|md)"
NOT_DOMAINS = rb"(?i).*\.(?:png|jpe?g|gif|svg|webp|[jt]sx?|json|ya?ml|md|txt|service|socket|timer|patch|tgz|html)"
FOLDER = r"[\w.\x{80}-\x{2fff}\x{4e00}-\x{9fff}-]+"
HAN = r"[\x{4e00}-\x{9fff}]"
PERSON = r"[A-Z][a-zà-ÿ]+(?:[ '-][A-Z][a-zà-ÿ]+){0,3}"
STREETS = "Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Drive|Dr|Court|Ct|Way|Place|Terrace|Parkway|Square"


def _before(data: bytes, start: int, pattern: bytes) -> bool:
    return re.search(pattern + rb"\Z", data[max(0, start - CONTEXT_BYTES) : start]) is not None


def _is_alone(data: bytes, start: int, end: int) -> bool:
    """Whether a number is no part of a longer one, a path or an identifier, and is not called an id."""
    labelled = rb"(?i)(?:\d[.-]|[/#_]|(?:\b(?:run|job|view|watch|rerun|size|order|ts)|(?:\b|_|(?-i:(?=I)))id)s?\W{1,5})"
    return not _before(data, start, labelled) and not re.match(rb"[.-]\d|/| (?:bytes|ns)", data[end : end + 6])


def _is_email(data: bytes, start: int, end: int) -> bool:
    address = data[start:end]
    in_url = _before(data, start, rb"://(?:[^\s/@]*:)?")
    return not (in_url or address.startswith(b"git@") or re.fullmatch(NOT_DOMAINS, address))


def _is_phone(data: bytes, start: int, end: int) -> bool:
    if _before(data, start, rb"[\w)]"):
        return False
    import phonenumbers

    return phonenumbers.is_possible_number_string(data[start:end].decode(), "ZZ")


def _is_card(data: bytes, start: int, end: int) -> bool:
    if not _is_alone(data, start, end):
        return False
    from stdnum import luhn

    digits = re.sub(r"\D", "", data[start:end].decode())
    return len(digits) != end - start or bool(luhn.is_valid(digits))


def _is_iban(data: bytes, start: int, end: int) -> bool:
    from stdnum import iban

    return bool(iban.is_valid(data[start:end].decode(), check_country=False))


def _is_home(data: bytes, start: int, end: int) -> bool:
    """As opposed to the route in `example.com/home/news`, or the folder in `src/home/views`."""
    if data[start : start + 1] == b"/" and re.match(rb"[\w.}\])]", data[start - 1 : start]):
        if not _before(data, start, rb"(?:\\[nrt]|\s-[A-Za-z]|\b[ab]|\d+m|/(?:var|mnt/\w|Volumes/Data|export))"):
            return False
    return not re.fullmatch(SHARED_HOMES, re.split(rb"[/\\]", data[start:end])[-1])


RULES = (
    Rule("email", r"(?:\\[nrt])?([A-Za-z0-9][\w.%+'-]*(?:@|%40)(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,})\b", _is_email),
    Rule("phone", r"\+[1-9](?:[ .-]?\(?\d\)?){7,14}\b", _is_phone),
    Rule("phone", r"(?:\b1[ .-])?(?:\(\d{3}\) ?\d{3}[ .-]|\b\d{3}-\d{3}-|\b\d{3}\.\d{3}\.)\d{4}\b", _is_alone),
    Rule("phone", r"\b(?:1[3-9]\d(?:\d{8}|[ -]\d{4}[ -]\d{4})|0[1-9]\d{1,2}-\d{7,8})\b", _is_alone),
    Rule(
        "card",
        r"\b(?:(?:[456]\d|2[2-7]|35)\d\d(?:\d{12}(?:\d{3})?|(?:[ -]\d{4}){3}(?:[ -]\d{3})?)"
        r"|3[0467]\d\d[ -]?\d{6}[ -]?\d{4,5})\b",
        _is_card,
    ),
    Rule("account", r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){3,7}(?: ?[A-Z0-9]{1,3})?\b", _is_iban),
    Rule("id-number", r"\b[1-8]\d{5}(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d{4}[\dXx]\b", _is_alone),
    Rule("id-number", r"\b\d{3}-\d\d-\d{4}\b", _is_alone),
    Rule("home", rf"/(?:Users|home)/{FOLDER}", _is_home),
    Rule("home", rf"(?i)(\b[a-z]:[\\/]+Users[\\/]+{FOLDER} {FOLDER})[\\/]"),
    Rule("home", rf"(?i)(?:\b[a-z]:|/mnt/[a-z]|\B/[a-z])[\\/]+Users[\\/]+{FOLDER}", _is_home),
    # A home folder as agents spell it in a project's name, and the owner in a long listing.
    Rule("user", r"(?:/|--)-?(?:Users|home)-(\w+)-", certain=False),
    Rule("user", r"[r-][w-][xsStT-][@+.]? +\d+ ([a-z][\w.-]* +[a-z][\w.-]*) +\d", certain=False),
    Rule("name", rf"\b(?:[Mm]y (?:full )?name is|Mrs?\.|Ms\.) ({PERSON})", echoes=True, certain=False),
    Rule("name", r"(?:Author|Committer|-[Bb]y): +([^\s<>][^\n<>:]*?) <[^\s<>]+@", certain=False),
    Rule("name", rf"(?:我叫|我的(?:名字|姓名)[是叫])({HAN}{{2,3}})(?:$|[\s，。,.；！、])", echoes=True, certain=False),
    Rule("address", rf"\b\d+ (?:[A-Z][a-z]+ |\d+(?:st|nd|rd|th) )+(?:{STREETS})\b", certain=False),
    Rule(
        "address",
        rf"(?:{HAN}{{2,3}}省)?{HAN}{{2,3}}[市区县]{HAN}{{1,16}}(?:路|街|道|巷|弄|胡同) ?\d+ ?号(?:院?[\dA-Z-]+(?:号楼|单元|[栋幢座楼层室]))*",
        certain=False,
    ),
)
