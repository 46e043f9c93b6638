"""What Claude Code paints, and the keys that it takes."""
