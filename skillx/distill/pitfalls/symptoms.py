"""The line that names an error, with what varies masked, and what sort of error it is."""

import re
from collections.abc import Iterable

from skillx.cards.quoting import one_line
from skillx.search.symptoms import template

MAX_LINE_CHARS = 600
MAX_SYMPTOM_CHARS = 130  # Room for the longest class name and one sentence: too little for a payload.
TELLING_WORDS = 6  # With this many plain words a message is known by its wording, and the names in it may vary.

# Who is speaking, and when: a shell, an interpreter's path, a log's clock or task, a test runner's margin.
SPEAKER = re.compile(
    r"^(?:(?:\S*/)?(?:\(eval\)|(?:ba|z|da)?sh|python[\d.]*)(?::? ?(?:line )?\d+)?: ?|\[[^\]]*\] |E {2,}"
    r"|\d{4}-\d\d-\d\d[T ][\d:.,Z+-]+ )+"
)
# The name in these is the whole point: another missing module has another fix.
NAMES_ITS_CAUSE = re.compile(
    r"(?i)no module|find (?:module|package)|cannot import|command not found|missing|required|not (?:set|defined)"
    r"|(?:unknown|unrecognized|invalid|illegal|unexpected|no such) (?:\w+ )?(?:flag|option|argument|command|field|key)"
    r"|has no attribute|KeyError|environment variable|缺少"
)
QUOTED = re.compile(r"""(?<![A-Za-z0-9])(?:'[^']*'|"[^"]*"|`[^`]*`|‘[^’]*’|“[^”]*”)(?![A-Za-z0-9])""")
NAME = re.compile(r"(?<=\s)(?:[A-Z]{2,}(?:_[A-Z]+)*(?=,)|[A-Za-z_]*_[\w.]*\w)(?![\w(:])")
CODE = re.compile(r"(?<![\w<-])#?[A-Za-z_]*-?\d{3,}\b(?<![ (][45]\d\d)(?<!^[45]\d\d)(?![.:\]])")

# The work itself going wrong: a test, a compiler or a linter that objects, or a slip of the pen.
WORK = re.compile(
    r"(?:Assertion|Syntax|Indentation|Tab|Name|UnboundLocal|Index|Recursion|ZeroDivision|Reference)Error"
    r"|\bFAIL|^panic:|(?i:\bassert|syntax error|parse error|failed to parse|unexpected (?:token|eof)|unmatched|\bconflict\b"
    r"|\d+ (?:\w+ )?(?:failed|errors?|issues?|problems?|exceptions?)\b|(?:task|tests?|build|command|compilation) failed"
    r"|could not (?:compile|apply)|exit (?:status|code)|\*\*\* |\bexpected\b.*\bgot\b)"
    r"|^\S+\.\w+[:(]\d+|error(?: [A-Z]+\d+|\[\w+\]):"
)
UNFORMATTED = re.compile(r"(?i)not (?:\w+ )?formatted|would (?:be )?reformat|code style issues")
# A wrong guess at a path, an id or a name.
WRONG_GUESS = re.compile(
    r"(?i)no such file|cannot (?:access|stat|find the (?:file|path))|(?:file|directory|path) not found"
    r"|does(?: not|n't) exist|did not match any|unknown revision|no matches found|already exists|not a directory"
)
PASSING = re.compile(
    r"(?i)time[d ]?\s?out|deadline exceeded|connection (?:\w+ )?(?:reset|refused|closed|aborted|error|failed)"
    r"|\bE(?:CONN\w+|TIMEDOUT|AI_AGAIN|NOTFOUND|PIPE)\b|Connect(?:ion)?\w*Error|resolve host|name resolution|dial tcp"
    r"|(?:failed|unable|could(?: not|n't)) (?:to )?connect|network|unreachable|temporar|rate.?limit|too many requests"
    r"|\b(?:429|50[0234])\b|bad gateway|service unavailable|internal server error|overloaded|try again|hang ?up"
    r"|hung up|handshake|超时|网络|稍后|繁忙|限流"
)
UNAVAILABLE = re.compile(
    r"(?i)command not found|: not found$|not recognized as|^No module named|missing script|no rule to make"
    r"|(?:unknown|no such|not an? \w+) (?:sub)?command|no task|not installed"
)
NO_ROUTE = re.compile(r"(?i)\b(?:404|405|410)\b|not found|method not allowed")
BAD_OPTION = re.compile(r"(?i)(?:unknown|unrecognized|invalid|illegal|unexpected|no such) (?:flag|option|argument)")


def symptom_of(line: str, values: Iterable[str] = ()) -> str:
    """An error line as a card may quote it. `values` are the call's own, which the error may echo.

    Only the first sentence is kept: the rest is advice, and tool output must not become an instruction.
    """
    text = SPEAKER.sub("", one_line(line[:MAX_LINE_CHARS]))
    text = re.split(r"(?<=[a-z'\")]{2})[.!;] +(?=[A-Za-z])|[。！；]| [—–] |\\n", text)[0]
    for value in sorted(values, key=lambda value: (-len(value), value)):
        if len(value) > 2 and value in text:
            text = re.sub(rf"(?<![\w<-]){re.escape(value)}(?![\w>-])", "<value>", text)
    if not NAMES_ITS_CAUSE.search(text):
        text = QUOTED.sub(lambda found: found[0] if re.fullmatch(r".[a-z-]+\d?.", found[0]) else "'<value>'", text)
        if len(re.findall(r"(?<= )[A-Za-z]+\b", text)) >= TELLING_WORDS:
            text = NAME.sub("<name>", text)
    text = CODE.sub("<id>", template(text)).rstrip(" .:,")
    return text if len(text) <= MAX_SYMPTOM_CHARS else text[:MAX_SYMPTOM_CHARS].rsplit(" ", 1)[0] + " …"


def is_work(line: str) -> bool:
    """Whether an error is about the code being written, and so gone for good once that is mended."""
    return bool(WORK.search(SPEAKER.sub("", line[:MAX_LINE_CHARS]))) and not UNFORMATTED.search(line)
