"""What distillation needs of each run."""

from msgspec import Struct

from skillx.distill.jobs import Part, is_anchor, parts_of
from skillx.distill.moves import EDIT, Move, moves_of, user_turns
from skillx.distill.phrasings import phrasings_of, sentences_of
from skillx.distill.pitfalls.incidents import Incidents, incidents_of
from skillx.distill.scrubbing import Scrubber
from skillx.distill.titles import purpose_of
from skillx.traces.model import Run

MAX_TURNS = 30


class Gist(Struct, frozen=True, array_like=True):
    """The little that is read of every run, each time."""

    run: str
    parts: tuple[Part, ...]
    incidents: Incidents
    time: str = ""
    claim: bool = False
    """Whether the agent itself typed the calls and their results, so that nothing in it proves anything."""


class Notes(Struct, frozen=True, array_like=True):
    """The rest, which is read only for the runs behind a card that is being drafted."""

    moves: tuple[Move, ...] = ()
    request: str = ""
    """The user's first turn, with its particular values replaced."""
    phrasings: dict[str, tuple[str, ...]] = {}
    """By the id of a job, the sentences that may have asked for it."""

    @property
    def texts(self) -> list[str]:
        return [self.request, *(text for texts in self.phrasings.values() for text in texts)]


def take_notes(run: Run) -> tuple[Gist, Notes]:
    moves = moves_of(run)
    gist = Gist(run.id, parts_of(run, moves), incidents_of(run), run.time, run.is_claim)
    if not gist.parts:
        return gist, Notes(moves if run.outcome == "failure" else ())
    scrubber = Scrubber(run)
    turns = [sentences_of(turn, scrubber) for turn in user_turns(run)[:MAX_TURNS]]
    jobs, in_shell = [part.job for part in gist.parts], any(move.command for move in moves)
    edited, phrasings = any(move.name == EDIT for move in moves), {}
    for number, part in enumerate(gist.parts):
        before = turns[: next(move.turn for move in moves if is_anchor(part.job, move))]
        # A request for an edit is answered by the edit, whatever commands follow it; a migration is itself the edit.
        served = part.ends and part.job.sort == "command" and (not edited or bool(purpose_of(part.job.anchor)))
        alone = len(gist.parts) == 1 or served if in_shell else number == 0 or len(turns) == 1
        said = phrasings_of(part.job, jobs, before, opening=alone)
        # What a chat came to in the end was led to by its request, if nothing else asked for it.
        led_to = part.ends and not (said or in_shell)
        phrasings[part.job.id] = phrasings_of(part.job, jobs, before, opening=True) if led_to else said
    return gist, Notes(moves, " ".join(turns[0]), phrasings)
