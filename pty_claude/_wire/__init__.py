"""Print mode's protocol: control frames, messages, events and results."""
