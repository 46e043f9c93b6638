"""Print mode: one prompt, or a stream of them, in; text, json or stream-json out."""
