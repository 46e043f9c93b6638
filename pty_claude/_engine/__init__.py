"""One live Claude Code: starting it, giving it prompts, and turning what it does into events."""
