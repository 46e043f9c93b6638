"""Claude Code's command line: its flags, and the call and the prompt that a caller makes of them."""
