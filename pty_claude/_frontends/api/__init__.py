"""The Python API. Claude Code runs under a process of ours, so the caller's signals and children stay its own."""
