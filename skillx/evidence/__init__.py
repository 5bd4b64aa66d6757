"""The ledger, and the confidence that follows from it."""
