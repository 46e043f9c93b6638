"""Standbys."""
