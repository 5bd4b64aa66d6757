"""Rules against values that belong to one person or one run. No message repeats what was found."""

import re
from collections.abc import Iterator

from skillx.masking.samples import MADE_UP
from skillx.review.finding import Flaw
from skillx.review.subject import Subject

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
ONE_OFFS = (
    r"\b[0-9a-f]{8}-[0-9a-f]{4}-[47][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}\b"
    r"|/(?:private/)?var/folders/\w\w/\w{20,}|/tmp/tmp\.?[a-zA-Z0-9_]{8,}|\b(?:toolu|call|msg|req)_[a-zA-Z0-9]{22,}"
)
# What comes before an id that belongs to one occasion. Ids of roles, types, templates and apps are constants.
OCCASIONS = (
    r"(?i)(?:^|[\W_])(?:session|request|run|job|trace|order|user|customer|ticket|task|conversation|message|invoice"
    r"|transaction|payment|订单|会话|用户)s?[_ -]?(?:id|uuid)?\W{1,5}$"
)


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
    for kind, hit in subject.private:
        if kind == "home":
            yield Flaw(hit.line, "This path is in one person's home folder.", "Use `~` or a relative path.", hit.text)
    for hit in subject.find(ONE_OFFS):
        constant = "-" in hit.text and not re.search(OCCASIONS, hit.before)
        if not constant and not re.search(MADE_UP, hit.text):
            mend = "Say where the value comes from, such as 'the id from step 1'."
            yield Flaw(hit.line, f"{subject.excerpt(hit.text)} belongs to one run.", mend, hit.text)
