"""Rules against values that belong to one person or one run. No message repeats what was found."""

import re
from collections.abc import Iterator

from skillx.masking.samples import MADE_UP
from skillx.review.finding import Flaw
from skillx.review.subject import Hit, Subject

PERSONAL = {
    "email": "an e-mail address",
    "phone": "a phone number",
    "card": "a payment card's number",
    "account": "a bank account's number",
    "id-number": "an identity number",
    "birthday": "a date of birth",
    "address": "a postal address",
    "name": "a person's name",
}
OF_ONE_RUN = (
    r"/(?:private/)?var/folders/\w\w/\w{20,}|/tmp/tmp\.?[a-zA-Z0-9_]{8,}|\b(?:toolu|call|msg|req)_[a-zA-Z0-9]{22,}"
    r"|\b(?:i|vol|snap)-0[0-9a-f]{16}\b"
)
UUID = r"(?i)\b[0-9a-f]{8}-(?:[0-9a-f]{4}-){3}[0-9a-f]{12}\b"
OCCASION = (
    r"(?:(?:session|request|run|job|trace|order|user|customer|ticket|task|conversation|message|invoice|transaction"
    r"|payment)s?[_ -]?(?:id|uuid|number)?|(?:订单|会话|用户|工单)(?:编?号|id)?)"
)
NUMBERED = rf"(?i){OCCASION}[ :=#`'\"：]{{0,4}}[a-z]{{0,4}}[_-]?\d{{7,}}\b"
HOME = r"(?:^|[\s`'\"=(])(?:/Users/|/home/|[A-Z]:\\Users\\)\w[\w.-]*"
ANY_HOME = r"(?i)[/\\](?:\w*user\w*|you\w*|me|name|runner|ubuntu|node|app|vscode|jovyan|agent|claude|shared|public)$"
# What shows an id to be a constant of some service, or a mere illustration.
NO_OCCASION = r"(?i)e\.g\.|example|such as|\blike\b|format|例如|role|type|template|guid|namespace|resource|app|client"


def secret(subject: Subject) -> Iterator[Flaw]:
    """A card must hold no key, token or password.

    This uses the detectors that mask traces, and your own `[mask] patterns`. Made-up values such as `your-api-key` are
    left alone. Archived cards are checked too.
    """
    for kind, hit in subject.private:
        if kind == "secret":
            mend = "Revoke it, since git remembers. Name an environment variable in its place."
            yield Flaw(hit.line, "This line holds what looks like a real credential.", mend, hit.text)
        elif kind == "private":
            yield Flaw(hit.line, "This line matches one of your `[mask] patterns`.", "Remove the value.", hit.text)


def personal_data(subject: Subject) -> Iterator[Flaw]:
    """A card must hold no personal data.

    Such are e-mail addresses and phone, card, account and identity numbers. Examples (`jane@example.com`), role
    mailboxes (`support@...`) and an author's own details in the front matter are left alone.
    """
    for kind, hit in subject.private:
        signed = hit.line < subject.card.body_line and re.search(r"(?i)author|maintainer|contributor|owner", hit.before)
        if kind in PERSONAL and not signed:
            mend = "Say where the value comes from, such as 'the customer's e-mail address'."
            yield Flaw(hit.line, f"This line holds {PERSONAL[kind]}.", mend, hit.text)


def one_off_value(subject: Subject) -> Iterator[Flaw]:
    """A card should hold no value from one run or one machine.

    An agent copies a home folder, a temporary file or the id of a session or an order, and it is wrong everywhere else.
    """
    homes = [hit for kind, hit in subject.private if kind == "home"]
    # Elsewhere `/Users/alice` is an illustration; in a step the agent goes there.
    homes += (hit for hit in subject.find(HOME) if _is_ordered(subject, hit) and not re.search(ANY_HOME, hit.text))
    for hit in {hit.line: hit for hit in reversed(homes)}.values():
        yield Flaw(hit.line, "This path is in one person's home folder.", "Use `~` or a relative path.", hit.text)
    values = [*subject.find(OF_ONE_RUN), *(hit for hit in subject.find(NUMBERED) if _is_ordered(subject, hit))]
    values += (hit for hit in subject.find(UUID) if _is_ordered(subject, hit) or _is_of_occasion(hit))
    for hit in {hit.line: hit for hit in values if not re.search(MADE_UP, hit.text)}.values():
        mend = "Say where the value comes from, such as 'the id from step 1'."
        yield Flaw(hit.line, f"{subject.excerpt(hit.text)} belongs to one run.", mend, hit.text)


def _is_ordered(subject: Subject, hit: Hit) -> bool:
    return subject.in_step(hit) and not re.search(NO_OCCASION, hit.before[-40:])


def _is_of_occasion(hit: Hit) -> bool:
    """Whether a UUID is a random one, and named as an order's or the like."""
    return hit.text[14] in "47" and re.search(rf"(?i)(?:^|[\W_]){OCCASION}\W{{1,5}}$", hit.before) is not None
