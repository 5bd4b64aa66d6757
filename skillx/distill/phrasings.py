"""How the user asked for a job, with the particular values taken out."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from skillx.cards.sections import CJK
from skillx.distill.arguments import CHOICE, is_personal, leaves
from skillx.distill.jobs import Job
from skillx.distill.moves import MAX_TURN_CHARS
from skillx.distill.vocabulary import ASKING, CONSENT, RUN_CHECKS, SMALL_TALK, TROUBLE, words_of
from skillx.search.analysis import STOP_WORDS, terms
from skillx.traces.model import Run, Turn

MAX_CANDIDATES = 3
MAX_PHRASING_CHARS = 110
MAX_VALUES = 200
MAX_PROSE_CHARS = 20_000

SENTENCE_END = re.compile(r"(?<=[.!?…])\s+|(?<=[。！？；])|\s*\n\s*")
OPENER = re.compile(
    r"(?i)^(?:[\W\d_]*(?:(?:hi|hello|hey|there|thanks|thank you|great|ok(?:ay)?|oh|um|so|well|also|and|but|now|actually"
    r"|first|next|yes|yeah|sure|perfect|alright)\b(?![-'’])|你好|您好|另外|还有|对了))*[^\w</]*(?:\d[.)] )?"
)
INTRODUCTION = re.compile(
    r"(?i:\bmy (?:\w+ )?(?:name|e-?mail|zip|phone|number|id|password)(?: \w+)?(?: is|['’]s|:)|\bname:|\bcall me\b)"
    r"|\b(?:I['’]m|I am|[Tt]his is|[Ii]t['’]s) <|^(?:<\w+>|[A-Z]\w+) here\b|我(?:叫|姓|的名字)"
)
SURNAME = (
    "[王李张刘陈杨黄赵吴周徐孙马朱胡郭何高林罗郑梁谢宋唐许韩"
    "冯邓曹彭曾肖田董袁潘蒋蔡余杜叶程苏魏吕丁沈姚卢姜崔钟谭陆汪范]"
)
CAPITALISED = re.compile(
    r"(?<=[^.!?] )(?!I\b)[A-Z][a-z]+(?: [A-Z][a-z]+)*\b"
    r"|^[A-Z][a-z]+(?:(?: [A-Z][a-z]+)+\b|(?=['’]s | (?:wants|needs|asked|said|called|here)\b))"
)
PARTICULARS = [
    (re.compile(pattern), placeholder)
    for pattern, placeholder in (
        (r"<(?![a-z_ -]+>)[^<>]*>", ""),
        (r"https?://\S+", "<url>"),
        (
            r"(?a)(?<![\w<>.~-])@?(?:[\w.~-]*(?:/[\w.<>-]+){2,}/?|[\w/-]+\.[a-z]{1,4}\b(?::\d+)?|\w+/\w+-[\w-]+)",
            "<path>",
        ),
        (r"(?a)@\w[\w-]*", "<name>"),
        (r"(?a)[#$]?\b(?=[a-zA-Z_-]{0,30}\d)\w(?:[\w:/-]|[.,](?=\d))*", "<number>"),
        (r"(?a)\b[A-Z]{5,}\b", "<id>"),
        (r"^我是[^，,]{1,8}[，,]", ""),
        (rf"{SURNAME}\w?(?:先生|女士|小姐|经理|老师|总)", "<name>"),
        (rf"(?:(?<=[给帮为替把])|(?<=客户|用户|员工)){SURNAME}\w{{1,2}}?(?=[的发退订办开查改，,])", "<name>"),
        (r"(<[\w-]+>)(?:[ ,]*<[\w-]+>)+", r"\1"),
    )
]
QUOTED_FIELD = re.compile(r'"(\w*(?:name|city|user|customer|owner|姓名))": ?"([^"\\]{2,40})"')


class Scrubber:
    """Replaces what is particular to one run: the values in its calls, and whatever looks like a name or a number."""

    def __init__(self, run: Run) -> None:
        calls = [call for call in run.calls if not call.command]
        pairs = [pair for call in calls for pair in leaves(call.arguments) if _is_particular(*pair)]
        named = {pair for call in calls for pair in QUOTED_FIELD.findall(call.output)}
        self._any_case = {value.lower(): "<name>" for key, value in named if key != "name"}
        self._any_case |= {value.lower(): _placeholder(name) for name, value in reversed(pairs)}
        said = (event.text for event in run.events if isinstance(event, Turn))
        self._prose = " ".join(text[:MAX_TURN_CHARS] for text in (run.task, *said))[:MAX_PROSE_CHARS]
        self._as_spelled = {word for _, value in named for word in (value, *value.split()) if not word.islower()}

    def scrub(self, text: str) -> str:
        lowered = text.lower()
        found = [(value, re.escape(value), "<name>") for value in self._as_spelled if len(value) > 1 and value in text]
        found += [(v, f"(?i:{re.escape(v)})", stand_in) for v, stand_in in self._any_case.items() if v in lowered]
        for _, value, placeholder in sorted(found, key=lambda each: (-len(each[0]), each))[:MAX_VALUES]:
            text = re.sub(rf"#?(?<![A-Za-z0-9<_]){value}(?![A-Za-z0-9>_])", placeholder, text)
        text = CAPITALISED.sub(self._unless_common, text)
        for pattern, placeholder in PARTICULARS:
            text = pattern.sub(placeholder, text)
        return " ".join(text.replace('"', "'").split())

    def _unless_common(self, found: re.Match[str]) -> str:
        """A capital marks a name, unless the same words are written in lower case elsewhere in the run."""
        words = found[0].lower().split()
        common = all(word in STOP_WORDS or re.search(rf" {word}[ ,.?!](?!\w+@)", self._prose) for word in words)
        return found[0] if common and words[0] not in ("may", "will", "don") else "<name>"

    def sentences(self, turn: str) -> Iterator[str]:
        """The sentences of a turn that say something, less greetings and introductions."""
        for sentence in SENTENCE_END.split(turn[:MAX_TURN_CHARS]):
            text = self.scrub(OPENER.sub("", sentence, count=1))
            if not INTRODUCTION.search(text) and terms_of(text):
                yield text


def phrasings_of(job: Job, others: Sequence[Job], turns: Sequence[Sequence[str]], *, opening: bool) -> tuple[str, ...]:
    """Of the sentences of the turns before a job, those that may have asked for it, the likeliest first.

    With `opening`, the job is what the request led to, so the request asked for it in whatever words.
    A sentence that speaks only of the run's `others` is left to them.
    """
    scores: dict[str, float] = {}
    about, verb = job.terms, terms(job.title)[:1]
    theirs = frozenset().union(*(other.terms for other in others if other != job and other.sort != "checks"))
    for number, sentences in enumerate(turns):
        for sentence in filter(None, map(_shortened, sentences)):
            shared = len(about & terms_of(sentence))
            asks = bool(ASKING.search(sentence) or terms(sentence)[:1] == verb)
            if job.sort == "checks":
                fits = RUN_CHECKS.search(sentence) is not None
            else:
                fits = (shared > 0 and (asks or not number or job.in_shell)) or (opening and not number)
            astray = terms_of(sentence) & (theirs - about) and not terms_of(sentence) & (about - theirs)
            if fits and not astray and not CONSENT.match(sentence):
                scores.setdefault(sentence, min(shared, 2) + (asks or bool(TROUBLE.search(sentence))) + (not number))
    ranked = sorted(scores, key=lambda sentence: -scores[sentence])
    return (*ranked[:1], *(sentence for sentence in ranked[1:MAX_CANDIDATES] if scores[sentence] > 1))


@lru_cache(maxsize=20_000)
def terms_of(text: str) -> frozenset[str]:
    """The terms that could tell one request from another."""
    return frozenset(terms(without_placeholders(text))) - SMALL_TALK


def without_placeholders(text: str) -> str:
    return re.sub(r"<[a-z_ -]+>", " ", text)


def _shortened(sentence: str) -> str:
    """The sentence, or as many of its clauses as fit."""
    limit = MAX_PHRASING_CHARS // (2 if CJK.search(sentence) else 1)
    if len(sentence) > limit:
        ends = [found.start() for found in re.finditer(r"[,;:，：—(]| (?:and|but|because|so) ", sentence[:limit])]
        sentence = sentence[: ends[-1]] if ends and ends[-1] > limit // 3 else ""
    return sentence.rstrip(" .。,，:：;；")


def _placeholder(argument: str) -> str:
    """A value stands as the argument that it feeds."""
    name = "_".join(words_of(argument))
    return f"<{name}>" if re.fullmatch(r"[a-z_]{2,24}", name) and not name.endswith("_name") else "<name>"


def _is_particular(name: str, value: str) -> bool:
    if not 2 <= len(value) <= MAX_PHRASING_CHARS // 2 or value.startswith("<"):
        return False
    if value.isascii() and len(value) == 2:
        return False  # Too many small words would go with it.
    free_text = re.search(r"query|text|body|message|summary|reason", name)
    return not free_text and (is_personal(name) or not CHOICE.fullmatch(value))
