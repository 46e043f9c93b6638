"""`pty-claude doctor`: try the user's own claude in a throwaway home, against the scripted model."""

import argparse
import contextlib
import json
import os
import shutil
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.cli import installed
from pty_claude._claude.cli.arguments import Arguments
from pty_claude._claude.files import read_object
from pty_claude._claude.plugin import OF_THE_MODULE
from pty_claude._claude.releases import NEWEST, OLDEST
from pty_claude._claude.setup.config import Config
from pty_claude._codec import Json
from pty_claude._errors import PtyClaudeError
from pty_claude._testing.account import Account, Plan, usage_limit
from pty_claude._testing.mcp_server import mcp_server
from pty_claude._testing.model import Reply, thought, use
from pty_claude._testing.sandbox import Sandbox
from pty_claude._version import VERSION

_LIMIT_MS = 40_000
_TOUCH = use("Bash", command="touch made")
_AWKWARD = "!touch made\n\ttwo\nthree\nfour\nfive\nsix \\"
_LIVE_DELTAS = ("--output-format=stream-json", "--include-partial-messages")
_SETTING = "In a throwaway home, with a scripted model and account. Your login is not used, and nothing is paid.\n"
_REPORT = "Run the call that fails with --debug-report FILE, read the file, and attach it to a bug report."


def _events(box: Sandbox, *arguments: str, stdin: str = "") -> list[Json]:
    done = box.run("-p", f"--timeout={_LIMIT_MS}", *arguments, stdin=stdin)
    if done.stderr and done.returncode:
        raise PtyClaudeError(done.stderr.strip().removeprefix("pty-claude: "))
    return [json.loads(line) for line in done.stdout.split("\n") if line]


def _result(box: Sandbox, *arguments: str) -> Json:
    return _events(box, "go", "--output-format=json", *arguments)[-1]


def _answers(box: Sandbox) -> bool:
    return _result(box)["result"] == "OK" and len(box.model.requests) == 1


def _denies(box: Sandbox) -> bool:
    box.model.script.append(Reply(_TOUCH))
    return len(_result(box)["permission_denials"]) == 1 and not box.path("made").exists()


def _shows_errors(box: Sandbox) -> bool:
    box.model.script.append(Reply(status=400, always=True))
    return bool(_result(box)["is_error"])


def _delivers_later_prompts(box: Sandbox) -> bool:
    prompts = ["first", _AWKWARD]
    lines = (json.dumps({"type": "user", "message": {"role": "user", "content": text}}) for text in prompts)
    _events(box, "--input-format=stream-json", "--output-format=stream-json", stdin="\n".join(lines))
    return [request.prompt for request in box.model.requests] == prompts


def _asks_for_permission(box: Sandbox) -> bool:
    box.model.script.append(Reply(_TOUCH))
    asked = json.loads(box.run("prompt", "--json", "--auto-accept-startup-prompts", "go").stdout)
    box.run("prompt", "--session", asked["sessionId"], "--select", "1")
    box.run("sessions", "close", "--all")
    return asked["pendingInput"] == "permission" and box.path("made").exists()


def _stops_at(*limit: str) -> Callable[[Sandbox], bool]:
    def check(box: Sandbox) -> bool:
        box.model.script += [Reply(_TOUCH)] * 3
        return bool(_result(box, "--allowedTools=Bash", *limit)["is_error"]) and len(box.model.requests) == 1

    return check


def _follows_a_schema(box: Sandbox) -> bool:
    box.model.script.append(Reply(use("StructuredOutput", n=1)))
    return _result(box, '--json-schema={"type": "object"}').get("structured_output") == {"n": 1}


def _streams(box: Sandbox) -> bool:
    """With a stream that fails and is tried again, and then with a thought, words and two calls."""
    calls = [use("Bash", command=command) for command in ("ls", "pwd")]
    box.model.script += [Reply(thought("lost"), fails_after=1), Reply(thought("hm"), "abcd", *calls, piece=2)]
    streamed = [each["event"] for each in _events(box, "go", *_LIVE_DELTAS) if each["type"] == "stream_event"]
    frames = [event["type"] for event in streamed if event["type"] in ("message_start", "message_stop")]
    deltas = [event["delta"] for event in streamed if event["type"] == "content_block_delta"]
    has_words = {"type": "text_delta", "text": "ab"} in deltas
    is_signed = any(delta["type"] == "signature_delta" for delta in deltas)
    return has_words and is_signed and frames[:4] == ["message_start", "message_stop"] * 2


def _asks_a_tool(box: Sandbox) -> bool:
    box.model.script.append(Reply(use("Bash", command="touch fine")))
    servers = json.dumps({"mcpServers": {"helper": mcp_server()}})
    _result(box, f"--mcp-config={servers}", "--permission-prompt-tool=mcp__helper__judge")
    return box.path("fine").exists()


def _answers_control_requests(box: Sandbox) -> bool:
    request = {"type": "control_request", "request_id": "1", "request": {"subtype": "get_context_usage"}}
    (answer,) = _events(box, "--input-format=stream-json", "--output-format=stream-json", stdin=json.dumps(request))
    return bool(answer["response"]["subtype"] == "success")


def _restores_a_prompt(box: Sandbox) -> bool:
    _events(box, "--output-format=json", stdin="exit")
    return [request.prompt for request in box.model.requests] == ["exit"]


def _stops_at_a_usage_limit(box: Sandbox) -> bool:
    box.model.script.append(usage_limit("seven_day"))
    *events, result = _events(box, "go", "--output-format=stream-json")
    told = [event["rate_limit_info"]["status"] for event in events if event["type"] == "rate_limit_event"]
    return (result["api_error_status"], told) == (429, ["rejected"])


def _sends_no_extras(box: Sandbox) -> bool:
    return _answers(box) and "Artifact" not in [tool["name"] for tool in box.model.requests[0].body["tools"]]


@dataclass(frozen=True)
class _Check:
    """One line of the report, and the function that tries it."""

    what: str
    works: Callable[[Sandbox], bool]
    needs: str | None = None  # an ability of `Capabilities`
    plan: Plan | None = None  # of a made-up account to sign in to


_CHECKS = (
    _Check("a prompt gets its answer, for one request", _answers),
    _Check("a call that needs permission is denied", _denies),
    _Check("an API error is reported", _shows_errors),
    _Check("later prompts arrive unchanged", _delivers_later_prompts),
    _Check("a lasting session asks for permission", _asks_for_permission),
    _Check("cost is reported", lambda box: bool(_result(box)["total_cost_usd"]), "records_cost"),
    _Check("--max-turns", _stops_at("--max-turns=1")),
    _Check("--json-schema", _follows_a_schema),
    _Check("--max-budget-usd", _stops_at("--max-budget-usd=0.000001"), "hooks_module"),
    _Check("live deltas", _streams, "hooks_module"),
    _Check("--permission-prompt-tool with an MCP tool", _asks_a_tool, "module_calls_servers"),
    _Check("control requests such as get_context_usage", _answers_control_requests, "hooks_module"),
    _Check("a prompt that the input box would alter is restored", _restores_a_prompt, "hooks_module"),
    _Check("on Max, a prompt gets its answer, with no extra tool", _sends_no_extras, plan="max"),
    _Check("on Max, a usage limit ends the run and has its event", _stops_at_a_usage_limit, "hooks_module", "max"),
    _Check("on Team, a call that needs permission is denied", _denies, plan="team"),
    _Check("on Team, --permission-prompt-tool is asked", _asks_a_tool, "module_calls_servers", "team"),
)


def _module_loss(binary: str) -> str | None:
    """Why the hooks module does not run, in a call that wants it. Any other trouble is for the checks to show."""
    with Sandbox(binary) as box, contextlib.suppress(OSError, subprocess.TimeoutExpired):
        box.model.script.append(Reply(_TOUCH))
        box.run("-p", "go", f"--timeout={_LIMIT_MS}", *_LIVE_DELTAS, "--max-turns=1", "--debug-report=report.json")
        loss: str | None = read_object(str(box.path("report.json"))).get("moduleLoss")
        return loss
    return None


def _run_check(check: _Check, binary: str, release: Capabilities, module_is_lost: bool) -> tuple[str, str]:
    if check.needs and not getattr(release, check.needs):
        return "no", ""
    if check.needs in OF_THE_MODULE and module_is_lost:
        return "lost", ""
    if check.plan and not shutil.which("openssl"):
        return "skipped", " (the made-up account needs `openssl`)"
    with Sandbox(binary) as box:
        try:
            if check.plan:
                Account(box, check.plan)
            return ("ok", "") if check.works(box) else ("FAILED", "")
        except (PtyClaudeError, ValueError, LookupError, subprocess.SubprocessError) as error:
            return "FAILED", "".join(f"\n          {line}" for line in str(error).splitlines())


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser("pty-claude doctor", description=__doc__)
    parser.add_argument("--claude-bin", metavar="PATH", help="the claude to try")
    binary = installed.real_claude(parser.parse_args(argv[1:]).claude_bin)
    release = Capabilities()
    release.saw_version(installed.ask(binary, "--version"))
    print(f"pty-claude {VERSION} with Claude Code {release.version} ({binary})")
    print(_SETTING, flush=True)
    verdicts, loss = [], _module_loss(binary) if release.hooks_module else None
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        outcomes = pool.map(lambda each: _run_check(each, binary, release, bool(loss)), _CHECKS)
        for check, (verdict, detail) in zip(_CHECKS, outcomes, strict=True):
            verdicts.append(verdict)
            print(f"  {verdict:<8}{check.what}{detail}", flush=True)
    print()
    if switch := Config(Arguments(), os.environ, os.getcwd()).hooks_off:
        print(f"In your own set-up, {switch} switches hooks off, so limits and --json-schema will be refused.")
    if loss:
        print(f"pty-claude's hooks module {loss}.")
        print('Settings hooks stand in for it, but cannot do what is marked "lost". A newer pty-claude may.')
    if "no" in verdicts:
        print(f'What is marked "no" needs a newer Claude Code, such as {NEWEST}. Run `claude update`.')
    if "FAILED" in verdicts:
        print(f"Update pty-claude, or name a release from {OLDEST} to {NEWEST} with --claude-bin.\n{_REPORT}")
    else:
        print("pty-claude works with this claude.")
    return int("FAILED" in verdicts)
