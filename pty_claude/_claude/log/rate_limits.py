"""A plan's usage limits in print mode's words, from the response headers that Claude Code has logged."""

import contextlib
import re
from typing import NamedTuple

from pty_claude._codec import Json

_RESPONSE = re.compile(rb'(\S+) \[DEBUG\] "console\.\w+: \[log_\w+\] response (?:start|error)')
_HEADER = re.compile(rb"'anthropic-ratelimit-unified-([\w-]+)': '([\w.-]*)'")
_WINDOWS = {"5h": "five_hour", "7d": "seven_day", "7d_oi": "seven_day_overage_included"}
_WARNED_OF = {**_WINDOWS, "overage": "overage"}  # the first that has passed a threshold counts
_OF_A_WINDOW = {"utilization": "utilization", "reset": "resetsAt", "surpassed-threshold": "surpassedThreshold"}
_OF_THE_PLAN = {
    "status": "status",
    "reset": "resetsAt",
    "representative-claim": "rateLimitType",
    "overage-status": "overageStatus",
    "overage-reset": "overageResetsAt",
    "overage-disabled-reason": "overageDisabledReason",
}


class Reading(NamedTuple):
    time: str
    info: Json

    @property
    def is_refusal(self) -> bool:
        return self.info["status"] == "rejected" and not self.info["isUsingOverage"]


class Meter:
    """A window's warning stands until a reply tells of that window again."""

    def __init__(self) -> None:
        self._passed: dict[str, Json] = {}

    def reading_in(self, line: bytes) -> Reading | None:
        if not (response := _RESPONSE.match(line)):
            return None
        headers = {name.decode(): _value(value.decode()) for name, value in _HEADER.findall(line)}
        if "status" not in headers:
            return None
        for short in _WARNED_OF:
            if window := _picked(headers, _OF_A_WINDOW, f"{short}-"):
                self._passed[short] = window if "surpassedThreshold" in window else {}
        return Reading(response[1].decode(), _info(headers, self._passed))


def _value(text: str) -> object:
    with contextlib.suppress(ValueError):
        return int(text) if text.isdigit() else float(text)
    return text


def _picked(headers: Json, names: dict[str, str], prefix: str = "") -> Json:
    return {key: headers[prefix + name] for name, key in names.items() if prefix + name in headers}


def _info(headers: Json, warnings: dict[str, Json]) -> Json:
    info = _picked(headers, _OF_THE_PLAN)
    rejected = info["status"] == "rejected"
    info["isUsingOverage"] = rejected and info.get("overageStatus") in ("allowed", "allowed_warning")
    if not rejected:  # only a passed threshold is a warning, whatever the status says
        passed = next((short for short in _WARNED_OF if warnings.get(short)), None)
        info["status"] = "allowed_warning" if passed else "allowed"
        if passed:
            info.update(warnings[passed], rateLimitType=_WARNED_OF[passed])
    windows = {
        name: _picked(headers, {**_OF_A_WINDOW, "status": "status"}, f"{short}-")
        for short, name in _WINDOWS.items()
        if f"{short}-utilization" in headers
    }
    return {**info, "unifiedWindows": windows} if windows else info


def coarse(value: object) -> object:
    """Print mode tells of a change only once it is a whole percent."""
    if isinstance(value, dict):
        return {key: coarse(each) for key, each in value.items()}
    return round(value, 2) if isinstance(value, float) else value
