"""What becomes of each field of a frame, by `surface/fields.tsv`. One that is not listed there is refused."""

from pty_claude._claude import surface
from pty_claude._codec import Json


class Fields:
    """The fields that one kind of frame may have, by what becomes of them."""

    def __init__(self, frame: str) -> None:
        def named(action: str) -> list[str]:
            rows = (row for row in surface.rows("fields").values() if row.action == action)
            return [row.name.partition(".")[2] for row in rows if row.name.startswith(f"{frame}.")]

        self.honoured, self.harmless, self.refused = named("honoured"), named("harmless"), named("refused")

    def refusal(self, given: Json) -> str | None:
        """Why these fields cannot be carried out. A request that only asks has no rows, and is not checked."""
        for name, value in given.items() if self.honoured else ():
            if name in self.refused:
                if value:
                    return f"{name} is not supported, because interactive Claude Code has no such setting"
            elif value is not None and name not in self.honoured + self.harmless:
                return f"{name} is not supported, because pty-claude does not know that field"
        return None


MESSAGE, INITIALIZE, HOOK_MATCHER = Fields("message"), Fields("initialize"), Fields("hook_matcher")
