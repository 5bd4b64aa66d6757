"""The shared pool: a git repository of cards that teams publish to and pull from."""
