"""What reaches us from inside Claude Code: the hooks module's reports, and the payloads of settings hooks."""

import contextlib
from collections.abc import Callable

from pty_claude._claude.hooks.chunks import Chunk, chunks_of
from pty_claude._claude.hooks.copies import Copy, copy_of
from pty_claude._claude.hooks.description import Description, description_of
from pty_claude._claude.log.entries import Mark
from pty_claude._claude.records import tools
from pty_claude._claude.records.tools import tool_name
from pty_claude._claude.setup.config import hooks_in, truthy
from pty_claude._codec import Json
from pty_claude._system.frozen import Frozen
from pty_claude._values import PermissionRequest, ToolCall


class HookCall(Frozen):
    """Something that reaches us over the bridge."""


# From the module


class ModuleLoaded(HookCall):
    """The module's greeting."""

    load: str  # differs after a reload


class ModuleFailed(HookCall):
    """This Claude Code's interface is not the one that the module was written for."""

    cause: str


class ModuleReady(HookCall):
    """The module has waited for the MCP servers, and describes the session."""

    description: Description
    cost: float | None


class ModuleAlive(HookCall):
    """A request that the module keeps open for as long as it is loaded."""

    load: str


class OrderWanted(HookCall):
    """The module waits for our next order."""

    load: str


class OrderDone(HookCall):
    """The module has carried out an order, or failed to."""

    number: int
    value: object
    error: str | None


class PromptSubmitted(HookCall):
    """A prompt has left the input box. Our answer may change its text."""

    text: str
    transcript: str | None  # where it will be recorded, if the release says


class PromptQueued(HookCall):
    """A prompt that was submitted during a turn has been through its hooks."""

    dropped: bool


class KeyWanted(HookCall):
    """The module asks for the API key, which was kept out of the environment while a dialog could ask about it."""


class HooksHeard(HookCall):
    """No plan or policy routes the user's hooks past the module."""


class DisplayBegan(HookCall):
    """A reply is with the user's MessageDisplay hooks."""


class DisplayEnded(HookCall):
    """The user's MessageDisplay hooks are done with a reply."""

    shown: list[tuple[str, str]]  # the text of each block, and what is to be printed for it


class Controls(Frozen):
    """The settings that we must honour, as Claude Code itself has read them."""

    exports_telemetry: bool
    display_hooks: list[Json]
    plugins_display_hooks: list[Json]  # each with its plugin's `root`


class RequestStarting(HookCall):
    """A request is about to be paid for."""

    main: bool  # and not a subagent's
    first: bool  # of its turn
    model: str
    goes_on: bool  # the main thread's last reply ended in tool calls or a blocked stop
    cost: float | None
    heir: str | None  # the type of a subagent that is starting with the session's model, which its call did not name
    controls: Controls | None  # for the main thread


class ReplyGrew(HookCall):
    """More of the main thread's reply has come."""

    chunks: list[Chunk]


class RequestEnded(HookCall):
    """A request to the model has ended, with a reply or without."""

    main: bool
    model: str | None
    usage: Json | None
    cost: float | None
    duration_ms: int
    content_at: float | None  # when the reply's first words came, as a Unix time
    stop_reason: str | None


class CheckStarting(HookCall):
    """A tool call has been judged, and has not run."""

    main: bool
    call: ToolCall
    hook_denied: bool
    decision: str  # allow, ask or deny
    by_rule: bool
    is_read_only: bool


class CheckAsks(HookCall):
    """A call will need permission. This has its id and the reason, which the request itself will lack."""

    request: PermissionRequest


class DecidingBegan(HookCall):
    """A permission request is with the hooks, the user's first."""


class DecidingEnded(HookCall):
    """The hooks are done with a permission request."""


class Priced(Frozen):
    """A request with its own price. Unlike `RequestEnded`, these include compactions and the requests of tools."""

    model: str
    usage: Json
    usd: float
    duration_ms: int
    window: int | None


class RowsCopied(HookCall):
    """The module's copies of rows that the transcript may not have yet."""

    copies: list[Copy]


class TurnCompleted(HookCall):
    """A turn is over. This has the session's cost, and the requests that were priced since the last report."""

    cost: float | None
    priced: list[Priced]


# From settings hooks


class SessionStarted(HookCall):
    """Our SessionStart hook has fired, which proves that settings hooks run."""


class SettingsChanged(HookCall):
    """Claude Code is about to take in a changed settings file."""


class CallMade(HookCall):
    """The model has called a tool, and the PreToolUse hooks are running."""

    call: ToolCall
    mode: str | None
    agent_id: str | None

    @property
    def is_a_plugins(self) -> bool:
        return self.call.id.startswith("toolu_plugin_")

    @property
    def is_a_hooks(self) -> bool:
        """Whether a hook of the type `agent` made it. Such a hook calls tools while the call that it is about waits."""
        return (self.agent_id or "").startswith("hook-agent")


class ModelSwitching(HookCall):
    """The model is about to be switched, and the PreModelSwitch hooks are running."""


class SkillCalled(HookCall):
    """The model wants to run a skill."""

    name: str


class ToolsEnded(HookCall):
    """Every call of a reply has its result, and the next request has not started."""

    main: bool


class ModelStopped(HookCall):
    """The model wants to end its turn."""


class InputWanted(HookCall):
    """An MCP server asks the user for something."""

    request: Json  # as print mode would pass it on


class CallersHook(HookCall):
    """A hook that the caller registered in `initialize`, and answers itself."""

    callback_id: str
    payload: Json  # as print mode would pass it on
    event: str
    call: ToolCall | None


# From our MCP server


class AnswerGiven(HookCall):
    """The model hands over its answer for --json-schema. It waits to hear what is wrong with it, if anything."""

    value: Json


# From the module or a settings hook


class PromptEntering(HookCall):
    """A prompt is about to enter the conversation, and can still be held back."""

    text: str


class PermissionWanted(HookCall):
    """A tool call waits for our decision."""

    request: PermissionRequest


def _request(said: Json) -> PermissionRequest:
    return PermissionRequest(
        said["tool_name"],
        said["tool_input"],
        said.get("tool_use_id"),
        said.get("reason"),
        tuple(said.get("permission_suggestions") or ()),
        said.get("agent_id"),
        is_question=said["tool_name"] == tools.QUESTION,
        reason_kind=next((kind for kind in ("hook", "rule") if said.get(kind)), None),
        server=said.get("mcp_server"),
    )


def _callers_hook(callback_id: str, said: Json) -> CallersHook:
    payload = {**said, "tool_name": tool_name(said["tool_name"])} if "tool_name" in said else said
    return CallersHook(callback_id, payload, said["hook_event_name"], _call(said) if "tool_use_id" in said else None)


def _call(said: Json) -> ToolCall:
    return ToolCall(said["tool_use_id"], said.get("tool_name", ""), said.get("tool_input", {}))


def _request_ended(said: Json) -> RequestEnded:
    usage, times = said.get("usage"), said["times"]
    content_at = times["content"] / 1000 if "content" in times else None
    model = (usage or {}).get("model")
    duration_ms = max(0, times["ended"] - times["sent"])
    return RequestEnded(said["main"], model, usage, said["cost"], duration_ms, content_at, said.get("stopReason"))


def _request_starting(said: Json) -> RequestStarting:
    controls = None
    if read := said.get("controls"):
        controls = Controls(truthy(read.get("telemetry")), hooks_in(read.get("displayHooks")), read["pluginHooks"])
    about = said["main"], not said["index"], said["model"], said["goesOn"], said["cost"]
    return RequestStarting(*about, said.get("heir"), controls)


def _check_starting(said: Json) -> CheckStarting:
    verdict = said["verdict"]
    hook_denied = verdict["decision"] == "deny" and "hook" in verdict
    about = verdict["decision"], "rule" in verdict, bool(said.get("isReadOnly"))
    return CheckStarting(said["main"], _call(said), hook_denied, *about)


def _priced(said: Json) -> Priced:
    usage = {f"{kind}_tokens": said.get(f"{kind}_tokens") for kind in ("input", "output")}
    usage |= {f"cache_{kind}_input_tokens": said.get(f"cache_{kind}_tokens") for kind in ("read", "creation")}
    return Priced(said["model"], usage, said["cost_usd"], max(0, said["duration_ms"]), said.get("context_window_size"))


def _copies(said: Json) -> list[Copy]:
    """The report's copies of rows. A malformed one is left out: the gap shows, and nothing else depends on it."""
    found = []
    for each in said["copies"]:
        with contextlib.suppress(LookupError, TypeError, AttributeError):
            found.append(copy_of(each))
    return found


def _turn_completed(said: Json) -> TurnCompleted:
    whole = (each for each in said["priced"] if each.keys() >= {"model", "cost_usd", "duration_ms"})
    return TurnCompleted(said["cost"], list(map(_priced, whole)))


_FROM_MODULE: dict[str, Callable[[Json], HookCall]] = {
    "loaded": lambda said: ModuleLoaded(said["load"]),
    "failed": lambda said: ModuleFailed(said["error"]),
    "ready": lambda said: ModuleReady(description_of(said), said["cost"]),
    "alive": lambda said: ModuleAlive(said["load"]),
    "order": lambda said: OrderWanted(said["load"]),
    "done": lambda said: OrderDone(said["id"], said.get("value"), said.get("error")),
    "prompt": lambda said: PromptSubmitted(said["text"], said.get("transcript")),
    "entering": lambda said: PromptEntering(said["text"]),
    "queued": lambda said: PromptQueued(said["dropped"]),
    "key": lambda _: KeyWanted(),
    "heard": lambda _: HooksHeard(),
    "paused": lambda _: ToolsEnded(main=True),
    "displaying": lambda _: DisplayBegan(),
    "displayed": lambda said: DisplayEnded([(text, shown) for text, shown in said["shown"]]),
    "step": _request_starting,
    "chunks": lambda said: ReplyGrew(chunks_of(said["chunks"])),
    "stepped": _request_ended,
    "check": _check_starting,
    "checked": lambda said: CheckAsks(_request(said)),
    "asking": lambda _: DecidingBegan(),
    "permission": lambda said: PermissionWanted(_request(said)),
    "asked": lambda _: DecidingEnded(),
    "copies": lambda said: RowsCopied(_copies(said)),
    "complete": _turn_completed,
}
_ELICITATION_KEYS = ("mcp_server_name", "message", "mode", "url", "elicitation_id", "requested_schema")
# The channels are those that `plugin.settings_hooks` names.
_FROM_SETTINGS: dict[str, Callable[[Json], HookCall]] = {
    "hello": lambda _: SessionStarted(),
    "settings": lambda _: SettingsChanged(),
    "prompt": lambda said: PromptEntering(said["prompt"]),
    "call": lambda said: CallMade(_call(said), said.get("permission_mode"), said.get("agent_id")),
    "model": lambda _: ModelSwitching(),
    "skill": lambda said: SkillCalled(said["tool_input"].get("skill", "").lstrip("/")),
    "permission": lambda said: PermissionWanted(_request(said)),
    "batch": lambda said: ToolsEnded(not said.get("agent_id")),
    "stop": lambda _: ModelStopped(),
    "elicitation": lambda said: InputWanted({key: said[key] for key in _ELICITATION_KEYS if key in said}),
}


def from_module(channel: str, said: Json) -> list[HookCall]:
    """The calls in one report of the module's. One that needs no answer can bring chunks and copies of rows too."""
    brought = [name for name in ("chunks", "copies") if said.get(name) and name != channel]
    return [_from_module(name, said) for name in (*brought, channel)]


def mark_of(said: Json) -> Mark | None:
    return Mark(*said["mark"]) if "mark" in said else None


def _from_module(channel: str, said: Json) -> HookCall:
    try:
        return _FROM_MODULE[channel](said)
    except (LookupError, TypeError, AttributeError) as error:
        return ModuleFailed(f"its {channel} report has changed its shape ({type(error).__name__}: {error})")


def from_settings_hook(channel: str, said: Json) -> HookCall:
    name, _, argument = channel.partition(" ")
    return _callers_hook(argument, said) if name == "callback" else _FROM_SETTINGS[name](said)
