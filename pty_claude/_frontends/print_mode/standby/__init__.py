"""A Claude Code that is started for a print-mode call that is yet to come."""
