"""Lasting sessions: the host process, its client and the registry."""
