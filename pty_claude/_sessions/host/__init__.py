"""The detached process that keeps a lasting session's Claude Code alive."""
