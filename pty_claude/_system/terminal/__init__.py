"""A program in a pseudo-terminal: what it shows, and the keys that it gets."""
