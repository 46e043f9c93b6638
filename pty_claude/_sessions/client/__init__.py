"""What can be asked of a lasting session, from any process. These calls block."""
