"""`pty-claude serve`: lasting sessions over HTTP."""
