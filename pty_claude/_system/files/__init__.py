"""Reading, locking and watching files and pipes."""
