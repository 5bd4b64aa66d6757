"""Finding the few cards that fit a request or an error."""
