"""What our hooks module and our settings hooks say to us, and what we answer."""
