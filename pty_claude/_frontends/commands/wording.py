"""Events and states, for people to read."""

from __future__ import annotations

import json
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._codec import Json

_WIDTH = 100


def _brief(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _WIDTH else line[: _WIDTH - 1] + "…"


def question(pending: Json) -> str:
    options = (
        f"  {each['number']}. {each['label']}" + (f" ({each['description']})" if each["description"] else "")
        for each in pending["options"]
    )
    return "\n".join([pending["question"], *options])


def event(each: Json) -> str:
    match each["type"]:
        case "user_message":
            text = f"> {each['text']}"
        case "assistant_thinking":
            text = f"(thinking) {_brief(each['text'])}"
        case "tool_call":
            text = f"● {each['name']} {_brief(json.dumps(each['input'], ensure_ascii=False))}"
        case "tool_result":
            text = f"  ⎿ {'error: ' * each['isError']}{_brief(each['text'])}"
        case "permission_request":
            text = question(each)
        case "turn_end":
            written = (each["usage"] or {}).get("output_tokens")
            text = f"── {each['stopReason']}" + ("" if written is None else f", {written} tokens written")
        case "system" | "error":
            text = f"[{each['type']}] {each['text']}"
        case _:
            text = each["text"]
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)  # a tool's output must not drive the reader's terminal


def state(status: Json) -> str:
    if status["pendingInput"] != "none":
        return str(status["pendingInput"])
    return "working" if status["turnInProgress"] else "idle" if status["alive"] else "closed"


def status(found: Json) -> str:
    keys = ("sessionId", "cwd", "alive", "turnInProgress", "pendingInput", "createdAt", "updatedAt")
    lines = [f"{key + ':':<16}{found[key] if isinstance(found[key], str) else json.dumps(found[key])}" for key in keys]
    return "\n".join([*lines, question(found)] if found["options"] else lines)


def table(statuses: list[Json]) -> str:
    return "\n".join(
        f"{each['sessionId']}  {state(each):<10}  {each['updatedAt'][:19]}Z  {each['cwd']}" for each in statuses
    )
