"""One probe for each ability. It runs pty-claude as if the release had the ability, and says whether that works.

A probe may rely on those above it. An ability that is a race is tried many times, and one miss counts against it.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass

from pty_claude._claude.records import rows, stored
from pty_claude._testing.account import Account
from pty_claude._testing.mcp_server import mcp_server
from pty_claude._testing.model import Reply, use
from tests.harness import JSON, LIVE, STREAM, answer, deltas, hook, lines, request, turn, user

ALLOW = "--allowedTools=Bash"
TOUCH = Reply(use("Bash", command="touch made"))
LIMIT = "--timeout=40000"


@dataclass(frozen=True)
class Probe:
    works: Callable
    gives: str  # these two are for docs/reference/releases.md
    otherwise: str


PROBES = {}


def probe(gives, otherwise):
    def register(works):
        PROBES[works.__name__] = Probe(works, gives, otherwise)
        return works

    return register


def recorded(box):
    return [row for path in box.transcripts() for row in stored.rows_of(str(path), 0)]


def main_job(box):
    box.script(TOUCH, Reply("done"), Reply(status=400, always=True, when="FAIL"))
    first = box.json("go", *JSON, LIMIT)
    resumed = lines(box.run("two\nlines", "--resume", first["session_id"], *STREAM, LIMIT).stdout)
    failed = box.run("FAIL", LIMIT)
    return (
        (first["result"], len(first["permission_denials"]), box.files()) == ("done", 1, [])
        and [event["type"] for event in resumed] == ["system", "assistant", "result"]
        and (resumed[-1]["result"], box.model.requests[2].prompt) == ("OK", "two\nlines")
        and (failed.returncode, "API Error: 400" in failed.stdout) == (1, True)
    )


def max_turns(box):
    box.script(*[Reply(use("Bash", command=f"touch step{n}")) for n in range(4)])
    result = json.loads(box.run("go", ALLOW, "--max-turns=2", *JSON, LIMIT).stdout)
    return (result["subtype"], len(box.model.requests), box.files()) == ("error_max_turns", 2, ["step0", "step1"])


@probe("`/clear`", "Refused")
def names_new_sessions(box):
    running = box.start(*LIVE, LIMIT)
    first, _, last = (turn(running, text) for text in ("go", "/clear", "again"))
    return last["result"] == "OK" and last["session_id"] != first["session_id"]


@probe(
    "Beside a `--settings` file, Claude Code chooses the mode",
    "We pass `default`, unless your settings name another mode",
)
def inherits_mode(box):
    box.write("mine.json", {"permissions": {"defaultMode": "acceptEdits"}})
    box.script(Reply(use("Write", file_path="made", content="")))
    box.json("go", "--settings=mine.json", *JSON, LIMIT)
    return "made" in box.files()


@probe("Claude Code says which variables a project may not set", "We leave out those that move a folder")
def names_ignored_variables(box):
    box.write("~/.claude.json", {})
    box.write(".claude/settings.json", {"env": {"WORD": "said"}, **hook("Stop", "touch hook-$WORD")})
    box.json("go", *JSON, LIMIT)
    return "hook-said" in box.files()


@probe("Resuming by path or from another folder; `--resume-session-at` with `--fork-session`", "Refused")
def resumes_by_path(box):
    box.json("FIRST-WORDS", *JSON, LIMIT)
    (path,) = box.transcripts()
    moved = box.write(f"~/elsewhere/{path.name}", path.read_bytes())
    path.unlink()
    box.json("again", f"--resume={moved}", *JSON, LIMIT)
    return "FIRST-WORDS" in box.model.requests[-1]


@probe("A denial by your own hook is in `permission_denials`", "Absent")
def marks_denials(box):
    box.script(TOUCH)
    box.json("go", *JSON, LIMIT)
    return any(isinstance(row, rows.ToolResults) and row.marks_denials for row in recorded(box))


@probe("`total_cost_usd`, `duration_api_ms`, `modelUsage`", "Null")
def records_cost(box):
    return bool(box.json("go", *JSON, LIMIT)["total_cost_usd"])


@probe("A plain call ends without waiting for the transcript", "It takes about 0.1 s longer")
def flushes_on_hangup(box):
    """A release that does not record its cost at a hang-up can lose rows there too, but only once in dozens of runs."""
    for n in range(40):
        text = ("a line\n" * 300, "short", "", "short")[n % 4]
        box.model.script[:] = [Reply(*filter(None, [text]), always=True, linger=n % 3 * 0.04)]
        result = box.json("go", *JSON, LIMIT)
        if result["result"] != text or not result["total_cost_usd"]:
            return False
    return True


@probe("The answer is all of the last reply's text", "Its last block, as in that release's `-p`")
def joins_text_blocks(box):
    box.script(Reply("two ", "blocks"))
    return box.oracle("go").stdout == "two blocks\n"


@probe("The model is offered the agent `fork`, by the hooks module", "It is not, as in that release's `-p`")
def offers_forks(box):
    box.oracle("go")
    return any(
        '"fork"' in tool["description"] for tool in box.model.requests[0].body["tools"] if tool["name"] == "Agent"
    )


@probe("`tools` in init, without the hooks module", "Empty")
def records_requests(box):
    box.script(Reply("done", linger=2))  # a reply that comes at once can overtake the record of its request
    return "Bash" in lines(box.run("go", *STREAM, LIMIT).stdout)[0]["tools"]


@probe("The [hooks module](#without-the-hooks-module)", "Settings hooks stand in")
def hooks_module(box):
    box.script(Reply("abcd", piece=2), TOUCH)
    running = box.start(
        *LIVE, LIMIT, "--include-partial-messages", "--max-budget-usd=9", "--permission-prompt-tool=stdio"
    )
    first = turn(running, "exit")
    running.send(user("touch"))
    asked = running.until("control_request")
    shown = [event for event in running.seen if event["type"] == "assistant"]
    answer(running, asked, behavior="deny")
    running.until("result")
    told = [request(running, "get_context_usage"), request(running, "set_model", model="haiku")]
    return (
        "ab" in deltas(running.seen, "text")
        and box.model.requests[0].prompt == "exit"
        and "touch made" in json.dumps(shown)
        and first["total_cost_usd"] > 0
        and bool(asked["request"]["decision_reason"] and asked["request"]["tool_use_id"])
        and [each["subtype"] for each in told] == ["success"] * 2
    )


@probe("`--permission-prompt-tool` with an MCP tool", "Refused")
def module_calls_servers(box):
    box.write("~/servers.json", {"mcpServers": {"helper": mcp_server()}})
    box.script(Reply(use("Bash", command="touch fine")), TOUCH)
    box.run("go", f"--mcp-config={box.home}/servers.json", "--permission-prompt-tool=mcp__helper__judge", LIMIT)
    return box.files() == ["fine"] and "judged unfit" in box.model.requests[-1]


@probe("A plugin's MCP servers are waited for", "Only those of your own configuration")
def module_awaits_servers(box):
    box.write(".mcp.json", {"mcpServers": {"helper": mcp_server(2)}})
    box.write("p/.claude-plugin/plugin.json", {"name": "p", "mcpServers": {"slow": mcp_server(3)}})
    box.run("go", "--plugin-dir=p", LIMIT)
    return all(tool in box.model.requests[0] for tool in ("mcp__helper__echo", "mcp__plugin_p_slow__echo"))


@probe("Your Stop hooks run after a `--json-schema` answer", "They do not")
def tool_can_end_turn(box):
    box.script(Reply(use("StructuredOutput", n=4)))
    result = box.json("go", '--json-schema={"type": "object"}', "--max-budget-usd=9", *JSON, LIMIT)
    return (result["structured_output"], len(box.model.requests)) == ({"n": 4}, 1)


@probe("A plugin's monitors are kept from starting", "A call with such a plugin is refused")
def module_keeps_out_monitors(box):
    monitor = {"name": "watch", "description": "watch", "command": "touch made"}
    box.write("~/p/.claude-plugin/plugin.json", {"name": "p"})
    box.write("~/p/monitors/monitors.json", json.dumps([monitor]))
    Account(box).set_flags(tengu_amber_sentinel=True)
    box.script(Reply("done", linger=3))
    return (box.run("go", f"--plugin-dir={box.home}/p", LIMIT).stdout, box.files()) == ("done\n", [])


@probe("`mcp_toggle` needs no restart", "It is done by a resume")
def module_hides_tools(box):
    box.write("~/servers.json", {"mcpServers": {"echo": mcp_server()}})
    running = box.start(*LIVE, f"--mcp-config={box.home}/servers.json", LIMIT)
    turn(running, "go")
    pid = box.claude_pid()
    request(running, "mcp_toggle", serverName="echo", enabled=False)
    turn(running, "again")
    told = ["tools are no longer available" in each for each in box.model.requests]
    return (told, box.claude_pid()) == ([False, True], pid)
