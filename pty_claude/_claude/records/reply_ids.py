"""Tell replies apart where a gateway gives several the same id."""

from dataclasses import replace

from pty_claude._claude.records import rows, transcript, usage


class ReplyIds:
    """Gives each reply an id of its own. It must see the main thread's rows in their order."""

    def __init__(self) -> None:
        self._last: rows.Reply | None = None
        self._was_answered = False  # by a tool's result or a prompt, since that row
        self._count = 0

    def numbered(self, row: rows.Row) -> rows.Row:
        """The row, with an id that only the blocks of its own reply share."""
        if not isinstance(row, rows.Reply):
            self._was_answered |= transcript.is_said(row)
            return row
        if not self._continues_last_reply(row):
            self._count += 1
        self._last, self._was_answered = row, False
        return replace(row, reply_id=f"{self._count}:{row.reply_id}")

    def _continues_last_reply(self, row: rows.Reply) -> bool:
        last = self._last
        if not last or last.reply_id != row.reply_id:
            return False
        before, now = (each.message.record.get("apiBlockIndex") for each in (last, row))
        if before is not None and now is not None:
            return bool(now > before)
        # A tool can end while its reply goes on. A new request has more input.
        inputs = {usage.in_all({**(each.usage or {}), "output_tokens": 0}) for each in (last, row)}
        requests = {each.message.record.get("requestId") for each in (last, row)}
        return not self._was_answered or (len(inputs) == len(requests) == 1 and last.stop_reason == row.stop_reason)
