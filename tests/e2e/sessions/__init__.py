"""Lasting sessions: their commands, their stored state and `attach`."""
