"""A lasting session's files."""
