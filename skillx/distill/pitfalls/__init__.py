"""From failed calls to lessons: what the error was, and the change that then worked."""
