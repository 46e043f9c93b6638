"""What we know of Claude Code: its flags, files, screens and records. Nothing here waits or spawns."""
