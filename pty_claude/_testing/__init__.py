"""A scripted model and a throwaway home, for `pty-claude doctor`, the demo and the tests."""
