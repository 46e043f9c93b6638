"""The rows of `surface/flags.tsv`, in the form that parsing needs."""

from pty_claude._claude import surface

CONSUMED = "consumed"  # a flag of claude's whose job we do
FORWARDED = "forwarded"
REFUSED = "refused"
OURS = "ours"
_FATES = {"consume": CONSUMED, "forward": FORWARDED, "refuse": REFUSED, "own": OURS}


class Flag:
    """One row of the table. `usage` is spelled as in claude's help, which also gives its arity."""

    def __init__(self, usage: str, action: str, note: str = "") -> None:
        words = usage.replace(",", "").split()
        value = "" if words[-1][0] == "-" else words.pop()
        self.usage = usage
        self.names = words
        self.name = words[0] if words[0][1] == "-" else words[1]
        self.needs_value = value.startswith("<")
        self.takes_value = bool(value)
        self.variadic = "..." in value
        self.fate = _FATES[action.partition(" ")[0]]
        self.note = note
        self._action = action

    @property
    def choices(self) -> list[str]:
        listed = surface.words(self._action).get("choices")
        return listed.split("|") if listed else []

    @property
    def hidden(self) -> bool:
        return "hidden" in surface.words(self._action)

    @property
    def cold(self) -> str | None:
        """Why a call with it gets no standby, if it gets none."""
        return surface.words(self._action).get("cold")


TABLE = tuple(Flag(usage, action, *note) for usage, _, action, *note in surface.cells("flags"))
BY_NAME = {name: flag for flag in TABLE for name in flag.names}

SUBCOMMANDS = frozenset(
    "accept-program agents attach auth auto-mode doctor gateway import install kill logs mcp plugin plugins purge "
    "remote-control respawn rm setup-token stop ultrareview update upgrade".split()
)


def from_help(text: str) -> dict[str, Flag]:
    """The flags that a `claude --help` lists, by each of their names."""
    import re

    entry = r"^  (-[\w-]+(?:, -[\w-]+)*(?: [<\[]\S+[>\]])?)(.*(?:\n {3,}.*)*)"
    found = {}
    for usage, description in re.findall(entry, text.partition("\nCommands:")[0], re.MULTILINE):
        if "--" in usage:
            unwrapped = " ".join(description.split())
            print_only = re.search(r"only works with --(print|output-format|input-format)", unwrapped)
            flag = Flag(usage, "refuse", "it only works in print mode") if print_only else Flag(usage, "forward")
            found.update(dict.fromkeys(flag.names, flag))
    return found


def subcommands_from_help(text: str) -> set[str]:
    lines = text.partition("\nCommands:")[2].splitlines()
    return {name for line in lines if line[:2] == "  " and line[2:3].strip() for name in line.split()[0].split("|")}
