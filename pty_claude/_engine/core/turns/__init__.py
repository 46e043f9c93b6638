"""The only place that opens a turn, ends one, or counts its rounds."""
