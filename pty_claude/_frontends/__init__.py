"""The ways in. None imports another."""
