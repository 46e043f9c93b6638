"""--debug-report: a run's screens and timeline, to attach to a bug report."""

import json
import os
import platform
import re
import stat
import time

from pty_claude._claude.launch.launch import Launch
from pty_claude._claude.records.status import Activity
from pty_claude._claude.screen import screen
from pty_claude._codec import Json
from pty_claude._version import VERSION

FORMAT = 1
_MOST_SCREENS = 200
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH|COOKIE|HEADERS", re.IGNORECASE)
# An address, or a long word with a digit in it. That also catches the pieces of a key that wrapped over two rows.
_LOOKS_SECRET = re.compile(r"[\w.+-]+@[\w-]+\.[\w.]+|(?=[\w+=-]*\d)[\w+=-]{16,}|(?<=://)[^/\s]+:[^/\s]+(?=@)")


class Report:
    """It holds flag names and record types, never their values. Only the screens can show the conversation."""

    def __init__(self, path: str, launch: Launch, began: float) -> None:
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        if stat.S_ISREG(os.fstat(self._file).st_mode):
            os.fchmod(self._file, 0o600)  # one that was there keeps its mode
        self._launch, self._began = launch, time.monotonic() - max(0, time.time() - began)
        self._secrets = [
            value for name, value in launch.config.env.items() if _SECRET_NAME.search(name) and len(value) > 5
        ]
        self._timeline: list[Json] = []
        self._screens: list[Json] = []
        self._shown = ""
        self._activity: Activity | None = None

    def _entry(self, **values: str) -> Json:
        return {"ms": round((time.monotonic() - self._began) * 1000), **values}

    def _redacted(self, text: str) -> str:
        for secret in self._secrets:
            text = re.sub(r"\s*".join(map(re.escape, secret)), "[redacted]", text)
        return _LOOKS_SECRET.sub("[redacted]", text.replace(os.path.expanduser("~") + "/", "~/"))

    def note(self, source: str, what: str) -> None:
        self._timeline.append(self._entry(source=source, what=what))

    def screen(self, text: str, activity: Activity) -> None:
        if activity is not self._activity:
            self._activity = activity
            self.note("status", activity.value)
        if (shown := screen.still_parts(text)) != self._shown:
            self._shown = shown
            self._screens.append(self._entry(text=text))
            del self._screens[_MOST_SCREENS // 2 : -_MOST_SCREENS // 2]

    def save(self, failure: Exception | None, module_runs: bool, module_loss: str | None) -> None:
        launch = self._launch
        self.note("process", f"exit {launch.child.exit_code}")
        report = {
            "version": FORMAT,
            "ptyClaude": VERSION,
            "platform": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
            "flags": sorted({flag.name for flag, _ in launch.call.arguments.given}),
            "hooks": "module" if module_runs else "settings" if launch.plan.hooks else "off",
            "moduleLoss": module_loss and self._redacted(module_loss),
            "standby": launch.standby and launch.standby.replace(os.path.expanduser("~") + "/", "~/"),
            "failure": failure and self._redacted(str(failure)),
            "timeline": self._timeline,
            "screens": [{"ms": each["ms"], "rows": self._redacted(each["text"]).split("\n")} for each in self._screens],
        }
        with open(self._file, "w", encoding="utf-8") as file:
            json.dump(report, file, indent=1, ensure_ascii=False)
