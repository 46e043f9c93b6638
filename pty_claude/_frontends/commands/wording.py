"""Events and states, for people to read."""

from __future__ import annotations

import json

from pty_claude._errors import WordedError
from pty_claude._sessions.store.replies import dialog_text
from pty_claude._system.terminal import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._codec import Json
    from pty_claude._sessions.store.shapes import Closed, QueuedPrompt, Reply, Status

_WIDTH = 100


def _brief(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _WIDTH else line[: _WIDTH - 1] + "…"


def reply(found: Reply) -> str:
    return "\n\n".join(filter(None, (found["text"], dialog_text(found) if found["options"] else "")))


def how_to_answer(pending: Reply, daemon: str | None) -> str:
    where = f" --connect {daemon}" if daemon else ""
    answer = f"--select N --request {pending['requestId']} [TEXT]"
    return f"Answer with: pty-claude prompt{where} --session {pending['sessionId']} {answer}"


def how_to_go_on(paused: Reply, daemon: str | None) -> str:
    session = f"--connect {daemon} {paused['sessionId']}" if daemon else paused["sessionId"]
    advice = f"`pty-claude retry {session}` goes on, and `pty-claude queue {session}` lists them"
    return f"pty-claude: the queue is paused, with {paused['queued']} unsent. {advice}"


def queued(prompts: list[QueuedPrompt]) -> str:
    return "\n".join(
        f"{each['id']}  {each['state']:<7}  {each['givenAt'][:19]}Z  {printable.line(_brief(each['text']))}"
        for each in prompts
    )


def error(cause: Exception) -> str:
    return str(cause) if isinstance(cause, WordedError) else f"pty-claude: {cause}"


def closed(done: Closed) -> str:
    if done.get("runsElsewhere"):
        return f"left open {done['sessionId']}, which another process runs"
    return f"{'closed' if done['closed'] else 'already closed'} {done['sessionId']}"


def event(each: Json) -> str:
    match each["type"]:
        case "user_message":
            text = f"> {each['text']}"
        case "assistant_thinking":
            text = f"(thinking) {_brief(each['text'])}"
        case "tool_call":
            text = f"● {each['name']} {_brief(json.dumps(each['input'], ensure_ascii=False))}"
        case "tool_result":
            text = f"  ⎿ {'error: ' if each['isError'] else ''}{_brief(each['text'])}"
        case "permission_request":
            text = dialog_text(each)
        case "turn_end":
            written = (each["usage"] or {}).get("output_tokens")
            text = f"── {each['stopReason']}" + ("" if written is None else f", {written} tokens written")
        case "system" | "error":
            text = f"[{each['type']}] {each['text']}"
        case _:
            text = each["text"]
    return printable.lines(text)  # also into a pipe, since this is for people


def state(status: Status) -> str:
    if status["pendingInput"] != "none":
        return status["pendingInput"]
    return "working" if status["turnInProgress"] else "idle" if status["alive"] else "closed"


def status(found: Status) -> str:
    keys = ("sessionId", "cwd", "alive", "turnInProgress", "pendingInput", "createdAt", "updatedAt")
    if_set = ("name", "requestId", "runsElsewhere", "queued", "queuePaused")
    shown = {key: found.get(key) for key in (*keys, *filter(found.get, if_set))}
    texts = {key: printable.line(each) if isinstance(each, str) else json.dumps(each) for key, each in shown.items()}
    lines = [f"{key + ':':<16}{text}" for key, text in texts.items()]
    return "\n".join([*lines, dialog_text(found)] if found["options"] else lines)


def rows(statuses: list[Status]) -> str:
    return "\n".join(
        f"{each['sessionId']}  {state(each):<10}  {each['updatedAt'][:19]}Z  {printable.line(each['cwd'])}"
        for each in statuses
    )
