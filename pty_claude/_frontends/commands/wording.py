"""Events and states, for people to read."""

from __future__ import annotations

import json
import time
from collections import Counter

from pty_claude._errors import WordedError
from pty_claude._sessions.store.replies import dialog_text
from pty_claude._system.terminal import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._codec import Json
    from pty_claude._sessions.store.shapes import Closed, QueuedPrompt, Reply, Status, ToolCall

_WIDTH = 100
_UNITS = (("d", 86400, "h", 3600), ("h", 3600, "m", 60), ("m", 60, "s", 1))  # each with the next smaller one
_NOTABLE_SILENCE_S = 2  # a shorter one is only the rounding of the clock
_FIRST_IN_A_STATUS = ("sessionId", "runId", "name", "state", "cause", "resetsAt", "currentTool", "silentSeconds")


def _brief(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _WIDTH else line[: _WIDTH - 1] + "…"


def reply(found: Reply) -> str:
    return "\n\n".join(filter(None, (found["text"], dialog_text(found) if found["options"] else "")))


def how_to_answer(pending: Reply | Status, daemon: str | None) -> str:
    where = f" --connect {daemon}" if daemon else ""
    answer = f"--select N --request {pending['requestId']} [TEXT]"
    return f"Answer with: pty-claude prompt{where} --session {pending['sessionId']} {answer}"


def how_to_go_on(paused: Reply, daemon: str | None) -> str:
    session = f"--connect {daemon} {paused['sessionId']}" if daemon else paused["sessionId"]
    advice = f"`pty-claude retry {session}` goes on, and `pty-claude queue {session}` lists them"
    return f"pty-claude: the queue is paused, with {paused['queued']} unsent. {advice}"


def ids(statuses: list[Status]) -> list[str]:
    """The `sessionId` of each, which a run's caller knows too, or a run's own id where several share that."""
    uses = Counter(each["sessionId"] for each in statuses)
    return [each["runId"] if each["runId"] and uses[each["sessionId"]] > 1 else each["sessionId"] for each in statuses]


def how_to_follow(status: Status, own: QueuedPrompt | None, daemon: str | None) -> str | None:
    """For someone who has stopped waiting, maybe for a prompt of their `own`. None if no work goes on."""
    is_queue_going = status["queued"] and not status["queuePaused"]
    if not (status["alive"] and (status["turnInProgress"] or status["options"] or is_queue_going)):
        return None
    which = f"--connect {daemon} {status['sessionId']}" if daemon else status["sessionId"]
    stop = f"interrupt {which}"
    if own and own["state"] == "waiting":
        stop = f"queue {which} --drop {own['id']}"
    news = "The job waits for an answer" if status["options"] else "The job goes on"
    return f"{news} in the background.\n  Follow it: pty-claude wait {which}\n  Stop it:   pty-claude {stop}"


def not_at_work(status: Status, daemon: str | None) -> str:
    which = f"--connect {daemon} {status['sessionId']}" if daemon else status["sessionId"]
    news = (
        "The prompt is not in the queue, but the daemon may still send it"
        if daemon
        else "The prompt is neither running nor queued"
    )
    return f"{news}. `pty-claude watch {which} --pretty` shows whether it was sent."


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


def length(seconds: float, parts: int = 1) -> str:
    """A length of time in its largest unit, such as `3h`, or with two `parts` `3h05m`."""
    if parts > 1 and 0 <= seconds < 10:
        return f"{seconds:.1f}s"
    seconds = max(0, int(seconds))
    for unit, size, smaller_unit, smaller_size in _UNITS:
        if seconds >= size:
            return f"{seconds // size}{unit}" + (
                f"{seconds % size // smaller_size:02}{smaller_unit}" if parts > 1 else ""
            )
    return f"{seconds}s"


def cost(dollars: float | None) -> str:
    return "-" if dollars is None else "<$0.01" if 0 < dollars < 0.01 else f"${dollars:.2f}"


def moment(unix_time: float) -> str:
    """In local time, with the day unless that is today, and how far off it is."""
    then, left = time.localtime(unix_time), unix_time - time.time()
    clock = time.strftime("%H:%M" if then[:3] == time.localtime()[:3] else "%b %d %H:%M", then)
    return f"{clock} (in {length(left, parts=2)})" if left > 0 else f"{clock} (now past)"


def note(status: Status) -> str:
    """What there is to know beside the state: until when, at which tool, how long silent, and why."""
    until, silence = status["resetsAt"], status["silentSeconds"] or 0
    facts = (
        until and f"until {moment(until)}",
        _asked_about(status["toolCall"]) if status["toolCall"] else status["currentTool"],
        silence >= _NOTABLE_SILENCE_S and f"silent for {length(silence)}",
        status["cause"],
    )
    return " · ".join(fact for fact in facts if isinstance(fact, str))


def _asked_about(call: ToolCall) -> str:
    given = (call["input"].get(key) for key in ("command", "file_path", "url"))
    return next((f"{call['name']}: {_brief(each)}" for each in given if isinstance(each, str)), call["name"])


def status(found: Status) -> str:
    keys = ("sessionId", "state", "cwd", "alive", "turnInProgress", "pendingInput", "createdAt", "updatedAt")
    if_known = ("cause", "resetsAt", "currentTool", "silentSeconds", "branch", "worktree", "turns", "totalCostUsd")
    of_a_run = ("runId", "denials", "durationMs", "endedAt", "exitCode")
    if_set = ("name", "requestId", "runsElsewhere", "queued", "queuePaused")
    known = (key for key in (*if_known, *of_a_run) if found.get(key) is not None)
    shown = {key: found.get(key) for key in (*keys, *filter(found.get, if_set), *known)}
    if found["resetsAt"]:
        shown["resetsAt"] = moment(found["resetsAt"])
    if found["totalCostUsd"]:
        shown["totalCostUsd"] = f"{found['totalCostUsd']:.4f}"
    texts = {key: printable.line(each) if isinstance(each, str) else json.dumps(each) for key, each in shown.items()}
    first = [key for key in _FIRST_IN_A_STATUS if key in texts]
    lines = [f"{key + ':':<16}{texts[key]}" for key in dict.fromkeys([*first, *texts])]
    return "\n".join([*lines, dialog_text(found)] if found["options"] else lines)


def rows(statuses: list[Status]) -> str:
    return "\n".join(
        f"{shown_id}  {each['state']:<10}  {each['updatedAt'][:19]}Z  {printable.line(each['cwd'])}"
        for each, shown_id in zip(statuses, ids(statuses), strict=True)
    )
