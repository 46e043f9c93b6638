"""The files that Claude Code writes about a session: its transcripts and its status file."""
