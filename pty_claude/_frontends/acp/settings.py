"""A session's permission mode and model, as the editor's pickers show them."""

from acp import schema

from pty_claude._errors import UsageError
from pty_claude._sessions.store.shapes import State

_MODE_NAMES = {
    "default": "Ask first",
    "acceptEdits": "Accept edits",
    "plan": "Plan",
    "bypassPermissions": "Bypass permissions",
    "auto": "Auto",
    "dontAsk": "Don't ask",
}
_ALIASES = ("opus", "sonnet", "haiku")  # where Claude Code has not said which models it offers


class Settings:
    """The values that each picker offers, and the current ones."""

    def __init__(self, status: State, claude_args: list[str], models: list[str]) -> None:
        bypass = ["bypassPermissions"] if "--allow-dangerously-skip-permissions" in claude_args else []
        self._offered = {"mode": ["default", "acceptEdits", "plan", *bypass], "model": [*(models or _ALIASES)]}
        self._current: dict[str, str] = {}
        self.update(status)

    def update(self, status: State) -> set[str]:
        """Returns the settings that have changed. An older Claude Code names its model only once it has used it."""
        mode = status["permissionMode"]
        said = {"mode": "default" if mode == "manual" else mode, "model": status["model"]}
        changed = {key: value for key, value in said.items() if value and value != self._current.get(key)}
        self._current.update(changed)
        for key, value in changed.items():
            if value not in self._offered[key]:
                self._offered[key].append(value)
        return set(changed)

    def check(self, key: str, value: object) -> None:
        if key not in self._offered:
            raise UsageError(f"there is no option {key}, only {' and '.join(self._offered)}")
        if value not in self._offered[key]:
            raise UsageError(f"this session has no {key} {value}, only {', '.join(self._offered[key])}")

    @property
    def modes(self) -> schema.SessionModeState | None:
        """The mode picker, or None while the mode is not known, as when another process runs the conversation."""
        if "mode" not in self._current:
            return None
        modes = [schema.SessionMode(id=mode, name=_MODE_NAMES.get(mode, mode)) for mode in self._offered["mode"]]
        return schema.SessionModeState(current_mode_id=self._current["mode"], available_modes=modes)

    @property
    def options(self) -> list[schema.SessionConfigOptionSelect]:
        return [
            schema.SessionConfigOptionSelect(
                id=key,
                name=key.title(),
                category=key,
                current_value=self._current[key],
                options=[schema.SessionConfigSelectOption(value=v, name=_MODE_NAMES.get(v, v)) for v in offered],
            )
            for key, offered in self._offered.items()
            if key in self._current
        ]
