"""Errors, split by whose fault they are."""


class PtyClaudeError(Exception):
    """The base of every error that pty-claude raises."""


class UsageError(PtyClaudeError):
    """The call cannot be carried out as it was made."""


class ClaudeError(PtyClaudeError):
    """Claude Code is missing, died, or did something that we do not recognise."""


class SessionNotFoundError(UsageError):
    """No session has that id."""


class ConflictError(UsageError):
    """The session's state forbids the call: it awaits a selection, awaits none, or exists already."""


class WordedError(UsageError):
    """A refusal in Claude Code's own words. Callers match on those, so it is printed with no prefix."""
