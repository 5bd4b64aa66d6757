"""The ledger's events about what was distilled, and from which runs."""

from skillx.evidence.event import Event


class Support(Event, frozen=True, kw_only=True, tag="support"):
    """A run is evidence for a card. Its outcome is in the run's own event."""

    card: str
    run: str
    held: bool | None = None
    """For a card that is a lone pitfall: whether its fix made the call work, which stands in for the outcome."""

    @property
    def key(self) -> tuple[str, ...]:
        return (self.card, self.run)


class Lesson(Event, frozen=True, kw_only=True, tag="lesson"):
    """A run met a pitfall."""

    pitfall: str
    """`Pitfall.key`."""
    run: str
    fixed: bool = False

    @property
    def key(self) -> tuple[str, ...]:
        return (self.pitfall, self.run)


class Generated(Event, frozen=True, kw_only=True, tag="generated"):
    """The lines that SkillX has written into a card. One that is now missing was a person's to remove."""

    card: str
    revision: str
    lines: tuple[str, ...] = ()
    """Each a `Line.key`."""

    @property
    def key(self) -> tuple[str, ...]:
        return (self.card, self.revision)


LearnedEvent = Support | Lesson | Generated
