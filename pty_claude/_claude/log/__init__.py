"""Claude Code's debug log, which alone tells what its hooks have done."""
