"""A PraisonAI CLI backend, registered as `pty-claude`. Each call is one run of print mode."""

import asyncio
import concurrent.futures
import contextlib
import copy
import os
import pathlib
import threading
import uuid
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from typing import Any

from praisonaiagents.cli_backend.protocols import CliBackendConfig, CliBackendDelta, CliBackendResult, CliSessionBinding
from praisonaiagents.runtime.capabilities import RuntimeCapabilityMatrix

from pty_claude._claude.cli.call import is_uuid
from pty_claude._claude.files import read_object
from pty_claude._claude.records import history
from pty_claude._claude.setup.config import config_dir
from pty_claude._codec import Json, dumps, loads, utf8
from pty_claude._errors import PtyClaudeError, UsageError
from pty_claude._print_process import PrintProcess
from pty_claude._sessions.store import registry

__all__ = ["PtyClaudeBackend"]

_STREAMING = ("--output-format=stream-json", "--include-partial-messages")
_NOTE_FORMAT = 1
_CHOICES = {
    "session_mode": ("always", "existing", "none"),
    "system_prompt_when": ("always", "first", "never"),
    "system_prompt_mode": ("append", "replace"),
}


class PtyClaudeBackend:
    """Implements `CliBackendProtocol`. `config` is read at each call, since PraisonAI applies overrides to it later."""

    def __init__(self, config: CliBackendConfig | None = None) -> None:
        self.config = copy.deepcopy(config) or CliBackendConfig(command="pty-claude", session_mode="always")
        self._lock = _CrossLoopLock()

    def capabilities(self) -> RuntimeCapabilityMatrix:
        """The tools are Claude Code's own. PraisonAI's tools and hooks do not reach it."""
        return RuntimeCapabilityMatrix(
            basic_chat=True,
            tool_loop=True,
            streaming_deltas=True,
            context_compaction=True,
            code_execution=True,
            multi_modal=True,
            async_execution=True,
            session_persistence=True,
        )

    async def execute(
        self,
        prompt: str,
        *,
        session: CliSessionBinding | None = None,
        images: Sequence[str] | None = None,
        system_prompt: str | None = None,
        **kwargs: Any,
    ) -> CliBackendResult:
        """The answer, or a result with `error`. Of `kwargs`, only `model` and `cwd` are used."""
        options = {"session": session, "images": images, "system_prompt": system_prompt, **kwargs}
        return await self._call(prompt, options, lambda _: None)

    async def stream(self, prompt: str, **kwargs: Any) -> AsyncIterator[CliBackendDelta]:
        """Yield the answer as it is written, given `execute`'s arguments. A failure is a last delta, `error`."""
        # The call does not wait for the reader, so one who stops reading holds up no serialized call.
        events: asyncio.Queue[Json | None] = asyncio.Queue()
        call = asyncio.create_task(self._call(prompt, kwargs, events.put_nowait))
        call.add_done_callback(lambda _: events.put_nowait(None))
        reader, spoke = _DeltaReader(), False
        try:
            while event := await events.get():
                for delta in reader.feed(event):
                    spoke |= delta.type == "text"
                    yield delta
        finally:
            call.cancel()
            await asyncio.wait([call])
        result = call.result()
        if result.error:
            yield CliBackendDelta("error", result.error, result.metadata)
        elif result.content and not spoke:  # a slash command's output, which no model wrote
            yield CliBackendDelta("text", result.content, result.metadata)

    async def _call(self, prompt: str, options: Json, on_event: Callable[[Json], None]) -> CliBackendResult:
        config = self.config
        env = {name: value for name, value in os.environ.items() if name not in config.clear_env}
        env.update({name: str(value) for name, value in config.env.items()})  # YAML gives numbers too
        async with self._lock.hold() if config.serialize else contextlib.nullcontext():
            try:
                process = PrintProcess([*_flags(config, options, env), *_STREAMING], prompt, env)
                async with contextlib.aclosing(process.events_async()) as events:
                    async for event in events:
                        on_event(event)
            except (PtyClaudeError, OSError) as error:
                return CliBackendResult("", error=str(error))
        outcome = process.outcome
        result = outcome.result
        if result is None or (outcome.code and outcome.error is None):
            return CliBackendResult("", error=outcome.complaint)
        content = result["result"] if outcome.error is None else ""
        return CliBackendResult(content, result, result["session_id"], outcome.error)


class _CrossLoopLock:
    """A fair lock for several event loops, since PraisonAI's sync callers each have their own."""

    def __init__(self) -> None:
        self._joining = threading.Lock()
        self._last: concurrent.futures.Future[None] = concurrent.futures.Future()
        self._last.set_result(None)

    @contextlib.asynccontextmanager
    async def hold(self) -> AsyncIterator[None]:
        mine: concurrent.futures.Future[None] = concurrent.futures.Future()
        mine.set_running_or_notify_cancel()  # so that cancelling the next in line does not cancel this
        with self._joining:
            before, self._last = self._last, mine
        try:
            await asyncio.wrap_future(before)
            yield
        finally:
            before.add_done_callback(lambda _: mine.set_result(None))


def _flags(config: CliBackendConfig, options: Json, env: Mapping[str, str]) -> list[str]:
    for field, choices in _CHOICES.items():
        if getattr(config, field) not in choices:
            raise UsageError(f"{field} must be one of {', '.join(choices)}, not {getattr(config, field)!r}")
    images = options.get("images") or ()
    if isinstance(config.args, str) or isinstance(images, str):
        raise UsageError("args and images are lists, not strings")
    session = options.get("session") if config.session_mode != "none" else None
    name = session.session_id if session else None
    model = options.get("model")
    resumes = bool(name and session and session.is_resume)
    instructs = config.system_prompt_when == "always" or (config.system_prompt_when == "first" and not resumes)
    system_flag = "--system-prompt" if config.system_prompt_mode == "replace" else "--append-system-prompt"
    named = {
        "--resume" if resumes else "--session-id": name and _bind_conversation(name, resumes, env),
        "--model": config.model_aliases.get(model, model),
        system_flag: instructs and options.get("system_prompt"),
        "--cwd": options.get("cwd"),
        "--timeout": config.timeout_ms,
        "--no-output-timeout": config.no_output_timeout_ms,
    }
    given = (f"{flag}={value}" for flag, value in named.items() if value)
    return [*config.args, *given, *(f"--image={image}" for image in images)]


def _bind_conversation(name: str, resumes: bool, env: Mapping[str, str]) -> str:
    """Claude Code's id for a session of PraisonAI's. Unless it `resumes`, a new id is chosen and noted.

    Claude Code wants an unused UUID. PraisonAI has names such as `cron_7`, and starts afresh under one that it has
    used. So a note in the registry says which conversation a name stands for now.
    """
    note = pathlib.Path(registry.home(env), "praisonai", f"{uuid.uuid5(uuid.NAMESPACE_OID, name)}.json")
    if resumes:
        noted = read_object(str(note)).get("conversation", name)
        if not is_uuid(noted):
            raise UsageError(f"session not found: {name}")
        return str(noted)
    fresh = name if is_uuid(name) and not history.find(config_dir(env), name) else str(uuid.uuid4())
    note.parent.mkdir(0o700, exist_ok=True)
    registry.write_atomically(str(note), dumps({"version": _NOTE_FORMAT, "conversation": fresh}), durable=False)
    return fresh


class _DeltaReader:
    """Turns print mode's stream events into deltas. It skips whole messages, which only repeat them."""

    def __init__(self) -> None:
        self._block: Json = {}
        self._input: list[str] = []

    def feed(self, line: Json) -> Iterator[CliBackendDelta]:
        event = line["event"] if line["type"] == "stream_event" else {}
        delta, about = event.get("delta", {}), {"session_id": line.get("session_id")}
        yield from (CliBackendDelta(kind, delta[kind], about) for kind in ("text", "thinking") if delta.get(kind))
        if event.get("type") == "content_block_start":
            self._block, self._input = event["content_block"], []
        elif "partial_json" in delta:
            self._input.append(delta["partial_json"])
        elif event.get("type") == "content_block_stop" and self._block["type"] == "tool_use":
            try:
                given = loads(utf8("".join(self._input) or "{}"))
            except ValueError:
                return  # the reply was cut off in the middle of the call
            name = self._block["name"]
            yield CliBackendDelta("tool_call", name, {**about, "id": self._block["id"], "name": name, "input": given})
