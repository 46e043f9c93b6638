"""An Agent Client Protocol server over lasting sessions. Only `main` can be imported without the `acp` extra."""
