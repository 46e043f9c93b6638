"""How print mode tells that a transcript could not be written in full."""

from pty_claude._codec import Json

_CAUSES = {"ENOSPC": "the disk is full", "EDQUOT": "the disk quota is used up"}


class LostWrites:
    """Print mode's message and event for a transcript that could not be saved."""

    def __init__(self, config_dir: str, code: str | None) -> None:
        """`code` is the error's name. None if the disk had room again when we looked."""
        self._code = code
        cause = f" because {_CAUSES[code]} ({code})" if code else ""
        advice = " Free up space on that disk before the next run." if code else ""
        self.message = (
            f"Claude Code could not save all of this session's transcript under {config_dir}{cause}. "
            f"If you resume this session, part of the conversation may be missing.{advice}"
        )

    def fields(self, session_id: str | None) -> Json:
        """The fields of the `session_writes_lost` event."""
        return {"error_code": self._code, "lost": ["transcript"], "transcript_session_ids": [session_id]}
