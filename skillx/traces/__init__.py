"""From the files that agents write to runs."""
