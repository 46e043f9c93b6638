"""Where it runs: a Mac, a machine that misbehaves, an older Claude Code, a fresh install."""
