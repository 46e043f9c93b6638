"""A drop-in for `claude -p` that drives the real interactive Claude Code."""
