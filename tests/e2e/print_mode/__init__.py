"""One call: its prompt, its output, its history and its process."""
