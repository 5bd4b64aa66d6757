"""Cards: their model, their Markdown, the library folder and the one writer of changes."""
