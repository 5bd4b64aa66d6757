"""How cards come, go live, and go: learning, promotion, trials, health and the shared pool."""
