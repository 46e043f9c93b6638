"""`python assuming.py ABILITY,ABILITY ARGUMENT...`: pty-claude, with a table that grants just those abilities."""

import sys

from pty_claude._claude.releases import FIRST
from pty_claude._cli import main

if __name__ == "__main__":
    granted = sys.argv.pop(1).split(",")
    FIRST.update({ability: "0.0.0" if ability in granted else "999.0.0" for ability in FIRST})
    main()
