"""Processes, terminals, files and pipes. Nothing here knows of Claude Code."""
