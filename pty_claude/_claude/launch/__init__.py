"""How a call becomes a running Claude Code: the plan, its environment, the start and the clean-up."""
