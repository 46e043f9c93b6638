"""What may stop the work, and what must not start."""
