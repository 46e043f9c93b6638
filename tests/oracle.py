"""Run one scenario through the real `claude -p` and through pty-claude, and demand the same."""

import json

from tests import releases
from tests.harness import LIVE, Box, by_block, lines

# Older releases do not have every field, and no cost is recorded for us to read.
_FIELDS = ["subtype", "is_error", "num_turns", "result", "structured_output"]
_FIELDS += ["api_error_status", "stop_reason", "terminal_reason"] if releases.at_least("2.1.358") else []


def _block(block):
    kind = block["type"]
    if kind == "tool_use":
        return [kind, block["name"], block["input"]]
    return [kind, bool(block.get("is_error")) if kind == "tool_result" else block.get("text", block.get("thinking"))]


def essence(event):
    """What callers act on, without ids and times. None for events that only print mode can have."""
    if event["type"] == "result":
        tokens = {key: value for key, value in event["usage"].items() if key.endswith("_tokens")}
        denials = [[each["tool_name"], each["tool_input"]] for each in event["permission_denials"]]
        return {**{key: event.get(key) for key in _FIELDS}, "tokens": tokens, "denials": denials}
    if event["type"] in ("assistant", "user"):
        return [event["type"], bool(event["parent_tool_use_id"]), *map(_block, event["message"]["content"])]
    if event["type"] == "rate_limit_event":
        return ["limits", {key: value for key, value in event["rate_limit_info"].items() if key != "overageEnabled"}]
    if event.get("subtype") == "init":
        servers = [[each["name"], each["status"]] for each in event["mcp_servers"]]
        return ["init", event["cwd"], event["permissionMode"], sorted(servers)]
    return None


def _observe(command, arguments, script, files, env, stdin, before, also):
    with Box() as box:
        box.script(*script)
        for name, content in files.items():
            box.write(name, content)
        box.env.update(env)
        more = before(box) or ()
        asked_before, consents = len(box.model.requests), box.consents()
        done = command(box)(*arguments, *more, stdin=stdin)
        out = done.stdout
        if out.startswith(("{", "[")) and ("json" in arguments or "stream-json" in arguments):
            events = json.loads(out) if out.startswith("[") else lines(out)
            out = [found for found in map(essence, by_block(events)) if found]
        seen = {
            "exit": done.returncode,
            "out": out,
            "requests": len(box.model.requests) - asked_before,
            "files": box.files(),
            "consents kept": box.consents() == consents,
            "also": also(box),
        }
        assert box.our_temporary_files() == []
        return json.loads(json.dumps(seen).replace(str(box.root), "")), done.stderr.replace(str(box.root), "")


def same(
    *arguments, script=(), files=None, env=None, stdin=b"", before=lambda box: None, also=lambda box: None, stderr=False
):
    """Gives what both did. `before` may return more arguments, and `also` anything else to compare."""
    scenario = (arguments, script, files or {}, env or {}, stdin, before, also)
    theirs, their_complaint = _observe(lambda box: box.oracle, *scenario)
    ours, our_complaint = _observe(lambda box: lambda *words, stdin: box.run("-p", *words, stdin=stdin), *scenario)
    differing = [
        f"{key}\n  claude -p: {theirs[key]}\n  ours:      {ours[key]}" for key in ours if ours[key] != theirs[key]
    ]
    assert not differing, "\n".join([*differing, our_complaint])
    if stderr:
        assert our_complaint.strip().split("\n")[0] == their_complaint.strip().split("\n")[0]
    return ours


def observe_live(scenario, ours):
    """`scenario` takes a box and a function that starts a live run with more flags."""
    with Box() as box:
        seen = scenario(box, lambda *flags: box.start(*LIVE, *flags, command=None if ours else [box.claude, "-p"]))
        return json.loads(json.dumps(seen).replace(str(box.root), ""))


def same_live(scenario):
    """Gives what both did."""
    theirs, ours = observe_live(scenario, ours=False), observe_live(scenario, ours=True)
    assert ours == theirs, f"\n  claude -p: {theirs}\n  ours:      {ours}"
    return ours


def prompts(box):
    return [request.prompt for request in box.model.requests]


def heard(*texts, request=-1):
    return lambda box: [text in box.model.requests[request] for text in texts]
