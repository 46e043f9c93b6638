"""The table of names, held to the release under test."""
