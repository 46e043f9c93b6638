"""A call of print mode or of an SDK, as a session that can be watched, answered and taken over."""
