"""The library's health: what the evidence says of each card and of the whole, and what should change."""
