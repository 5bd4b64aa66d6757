"""SkillX turns what AI agents did into short Markdown cards, and finds the right few for the next task."""

__version__ = "0.1.0"
