"""Write a file that the user has named, for only them to read."""

import os
import stat


def create(path: str) -> int:
    """Open it empty, and give its descriptor. A device or a pipe keeps its mode."""
    file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    if stat.S_ISREG(os.fstat(file).st_mode):
        os.fchmod(file, 0o600)  # or one that was there would keep its mode
    return file
