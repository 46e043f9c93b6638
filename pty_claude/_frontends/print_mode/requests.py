"""The caller's control requests, but for those about its messages."""

import asyncio
from collections.abc import Callable

from pty_claude._claude import surface
from pty_claude._claude.cli.call import Call, tool_prefix
from pty_claude._claude.files import as_list, as_object, parse_object
from pty_claude._claude.hooks import reports
from pty_claude._claude.launch import changes
from pty_claude._claude.setup import servers
from pty_claude._claude.setup.restrictions import Restriction
from pty_claude._codec import Json
from pty_claude._engine.session import Session, commands
from pty_claude._engine.spawn import Spawn
from pty_claude._errors import ClaudeError, PtyClaudeError, UsageError
from pty_claude._system.threads import in_thread
from pty_claude._values import Facts
from pty_claude._wire import control, control_output, print_output

_ONE_AT_A_TIME = surface.names("requests", "alone")
_NO_BYPASS = (
    "Cannot set permission mode to bypassPermissions because the session was not launched with "
    "--dangerously-skip-permissions"
)


class Requests:
    """Answers control requests, by asking the session or by resuming it with a changed call."""

    def __init__(self, spawn: Spawn, session: Session, may_hold_the_turn: Callable[[], bool]) -> None:
        """`may_hold_the_turn` says that we await an answer of the caller's, which may be awaiting ours."""
        self._spawn, self._session, self._may_hold_the_turn = spawn, session, may_hold_the_turn
        self._changing = asyncio.Lock()
        self._login = asyncio.ensure_future(in_thread(spawn.login)) if spawn.call.is_initialized else None
        self._restrictions: list[Restriction] = []
        self.last_mode_request: Json = {}  # that was not refused. It overrides any earlier one that awaits a resume
        self.asks_nobody = False  # until the resume in dontAsk mode

    @property
    def _call(self) -> Call:
        return self._spawn.call

    async def serve(self, request: Json) -> Json:
        if str(request.get("subtype")) not in _ONE_AT_A_TIME:
            return await self._serve(request)
        if self._changing.locked():
            self._refuse_a_deadlock()
        # What a request forbids is denied from the moment that it comes, although the change waits for a resume.
        restriction = changes.restriction_in(request, self._call, self._spawn.config.given.parsed)
        self._restrictions.append(restriction)
        try:
            await self._restrict()
            async with self._changing:
                return await self._serve(request)
        finally:
            self._restrictions.remove(restriction)
            await self._restrict()

    async def _restrict(self) -> None:
        await self._session.request(commands.Restrict(tuple(self._restrictions), self.asks_nobody))

    async def _facts(self) -> Facts:
        """The session's facts. This waits for a resume to end, so that they are all of one process."""
        return (await self._session.request(commands.Describe())).facts

    async def _serve(self, request: Json) -> Json:
        session, subtype = self._session, request.get("subtype")
        match request:
            case {"subtype": "initialize"}:
                return await self._describe(request)
            case {"subtype": "list_models"}:
                return {"models": control_output.models(await self._facts())}
            case {"subtype": "get_context_usage"}:
                detail = "summary" if request.get("detail") == "summary" else "full"
                return await session.request(commands.DescribeContext(detail))
            case {"subtype": "set_model"} if isinstance(request.get("model"), str | None):
                await self._set_model(request.get("model") or "default")
            case {"subtype": "set_permission_mode", "mode": str(mode)}:
                await self._set_mode("default" if mode == "manual" else mode, request)
                return {"mode": mode}
            case {"subtype": "set_max_thinking_tokens"}:
                await self._resume(lambda call: changes.set_thinking(call, request))
            case {"subtype": "apply_flag_settings", "settings": dict(settings)}:
                await self._apply_settings(dict(settings))
            case {"subtype": "stop_task", "task_id": str(task_id)}:
                await session.request(commands.StopTask(task_id))
            case {"subtype": "rewind_files", "user_message_id": str(prompt)}:
                return await self._rewind_files(prompt, bool(request.get("dry_run")))
            case {"subtype": "mcp_status"}:
                return {"mcpServers": await self._servers(asks_again=True)}
            case {"subtype": "mcp_toggle", "serverName": str(name), "enabled": bool(on)}:
                await self._switch_server(name, on, anew=False)
            case {"subtype": "mcp_reconnect", "serverName": str(name)}:
                await self._switch_server(name, on=True, anew=True)
            case {"subtype": "mcp_set_servers", "servers": dict(wanted)}:
                return await self._set_servers(wanted)
            case {"subtype": "reload_plugins" | "reload_skills" | "reload_output_styles"}:
                await self._resume(lambda call: control.add_plugins(call, request.get("add_plugins") or ()))
                return await self._reloaded(str(subtype))
            case {"subtype": "mcp_call", "tool": str(tool)} if isinstance(request.get("arguments"), dict | None):
                return await self._call_tool(tool, request.get("arguments") or {})
            case _:
                return await self._tell(str(subtype))
        return {}

    async def _tell(self, subtype: str) -> Json:
        """Answer a request that has no fields to act on, or say why not."""
        session, row = self._session, surface.rows("requests").get(subtype)
        match subtype:
            case "get_binary_version":
                return {"version": (await self._facts()).version}
            case "get_session_cost":
                return {"text": reports.cost(await session.request(commands.DescribeUsage()))}
            case "get_usage":
                login = await (self._login or in_thread(self._spawn.login))
                return control_output.usage(await session.request(commands.DescribeUsage()), login)
        if row and row.action == "noted":
            return {}
        if row and row.fate == surface.REFUSED:
            raise UsageError(f"Unsupported control request: {subtype}: {row.note}")
        raise UsageError(f"Unsupported or malformed control request: {subtype}")

    def _refuse_a_deadlock(self) -> None:
        if self._session.state.working and self._may_hold_the_turn():
            raise UsageError("this can be changed only between turns, and the turn awaits an answer of yours")

    async def _resume(self, change: Callable[[Call], Call]) -> None:
        self._refuse_a_deadlock()
        await self._session.request(commands.Resume(change))

    # What there is

    def _agents(self, facts: Facts) -> list[Json]:
        return control_output.agents(facts, parse_object(self._call.arguments.last("--agents") or ""))

    async def _describe(self, request: Json) -> Json:
        login, state = await self._login if self._login else {}, await self._session.request(commands.Describe())
        facts, config = state.facts, self._spawn.config
        styles = {
            "output_style": facts.output_style,
            "available_output_styles": control_output.output_styles(facts, config),
        }
        return {
            "commands": control_output.listed_commands(facts),
            "agents": self._agents(facts),
            "models": control_output.models(facts),
            "account": control_output.account(login, config.env),
            **(styles if facts.output_style else {}),
            **control_output.applied(request, facts, self._spawn.settings_were_skipped),
            "hook_on_failure_supported": True,
            "current_permission_mode": state.permission_mode,
            "claude_code_version": facts.version,
        }

    async def _reloaded(self, subtype: str) -> Json:
        facts = await self._facts()
        listed = control_output.listed_commands(facts)
        if subtype == "reload_skills":
            skills = [each for each in listed if each["name"] in (facts.skills or ()) or "builtin" not in each]
            return {"skills": skills}
        if subtype == "reload_output_styles":
            return {"available_output_styles": control_output.output_styles(facts, self._spawn.config)}
        lists = {"commands": listed, "agents": self._agents(facts), "plugins": facts.plugins}
        return {**lists, "mcpServers": await self._servers(), "error_count": None}

    # The model, the mode and the settings

    async def _set_model(self, model: str) -> None:
        """Switch the model. Only Claude Code knows which the default is, and it says so by starting with it."""
        if model == "default" and (await self._facts()).chosen_model != model:
            await self._session.request(commands.SetModel(model, only_checks=True))
            await self._resume(lambda call: changes.set_flag(call, "--model", model))
        await self._session.request(commands.SetModel(model))

    async def _set_mode(self, mode: str, request: Json) -> None:
        session = self._session
        before, modes = (await session.request(commands.Describe())).permission_mode, self._spawn.mode
        if mode not in changes.MODES:
            raise UsageError(f"there is no permission mode {mode}, only {', '.join(changes.MODES)}")
        if mode == "bypassPermissions" and not modes.may_bypass:
            raise UsageError(_NO_BYPASS)
        earlier, self.last_mode_request = self.last_mode_request, request
        try:
            if mode in modes.reachable:
                await session.request(commands.SetMode(mode))
            elif mode != before:
                await self._resume_in_mode(mode, before, lambda: self.last_mode_request is request)
        except PtyClaudeError:
            self.last_mode_request = earlier if self.last_mode_request is request else self.last_mode_request
            raise

    async def _resume_in_mode(self, mode: str, before: str, stands: Callable[[], bool]) -> None:
        session = self._session
        self._refuse_a_deadlock()
        self.asks_nobody = mode == "dontAsk"
        try:
            await self._restrict()
            if mode == "dontAsk" and session.state.working and before != "plan":  # for the rest of the turn
                await session.request(commands.SetMode("default"))
            await self._resume(lambda call: changes.set_flag(call, "--permission-mode", mode) if stands() else call)
        finally:
            self.asks_nobody = False
            await self._restrict()
        if stands() and session.state.permission_mode != mode:
            await self._resume(lambda call: changes.set_flag(call, "--permission-mode", before))
            raise UsageError(f"Claude Code does not allow the permission mode {mode} in this session")

    async def _apply_settings(self, settings: Json) -> None:
        """Carry out `apply_flag_settings`. Three of its keys stand for the session's state, and not for a setting."""
        state = {key: settings.pop(key) for key in ("model", "effortLevel", "agent") if key in settings}
        are_texts = all(isinstance(value, str | None) for value in state.values())
        if not are_texts or state.get("effortLevel") not in (None, *changes.EFFORTS):
            efforts = ", ".join(changes.EFFORTS)
            raise UsageError(f"model and agent must be text or null, and effortLevel one of {efforts}")
        wanted = {"--agent": state["agent"]} if "agent" in state else {}
        wanted |= {"--effort": None} if state.get("effortLevel", "") is None else {}
        flags = {name: value for name, value in wanted.items() if value != self._call.arguments.last(name)}
        given = self._spawn.config.given
        if text := changes.merged_settings(given.parsed, settings):
            if given.file:
                raise UsageError("settings cannot be merged into a --settings file. Give them as JSON text instead")
            flags["--settings"] = text

        def change(call: Call) -> Call:
            faults = self._spawn.faults_in(text) if text else []
            known = self._spawn.faults_in(given.text) if faults and given.text else []
            if faults := [fault for fault in faults if fault not in known]:
                raise UsageError(f"apply_flag_settings: nothing in this request was applied: {'; '.join(faults)}")
            for name, value in flags.items():
                call = changes.set_flag(call, name, value)
            return call

        if flags:
            await self._resume(change)
        if "model" in state:
            await self._set_model(state["model"] or "default")
        if "effortLevel" in state:
            await self._session.request(commands.SetEffort(state["effortLevel"]))

    async def _rewind_files(self, prompt: str, dry_run: bool) -> Json:
        try:
            return await self._session.request(commands.RewindFiles(prompt, dry_run))
        except UsageError as error:
            if dry_run:
                return {"canRewind": False, "error": str(error)}
            raise

    # MCP servers

    async def _servers(self, asks_again: bool = False) -> list[Json]:
        facts, about = await self._session.request(commands.DescribeServers(asks_again=asks_again))
        named = servers.named(self._call)
        return [
            control_output.server_status(each, facts, about.get(each["name"], {}), named.get(each["name"]))
            for each in print_output.servers(facts)
        ]

    async def _call_tool(self, tool: str, arguments: Json) -> Json:
        states = {each["name"]: each["status"] for each in print_output.servers(await self._facts())}
        server = max((name for name in states if tool.startswith(tool_prefix(name))), key=len, default=None)
        if server is None or states[server] != "connected":
            raise UsageError(f"No connected MCP server has the tool {tool}")
        if servers.is_in_process(servers.named(self._call).get(server)):
            raise UsageError(f"The MCP server {server} runs in your own process. Call its tool there")
        result = await self._session.request(
            commands.CallServer(server, tool.removeprefix(tool_prefix(server)), arguments)
        )
        if result.get("isError"):
            raise ClaudeError(
                "\n".join(str(as_object(each).get("text", "")) for each in as_list(result.get("content")))
            )
        return {key: result[key] for key in ("content", "structuredContent", "_meta") if key in result}

    async def _fault_of(self, name: str) -> str | None:
        state = (await self._facts()).servers.get(name, "not started. A policy may forbid it")
        if state in ("connected", "pending") or name in self._session.state.servers_off:
            return None
        _, about = await self._session.request(commands.DescribeServers(only=name))
        return str(about.get(name, {}).get("error") or f"The MCP server {name} is {state}")

    async def _switch_server(self, name: str, on: bool, anew: bool) -> None:
        state = await self._session.request(commands.Describe())
        is_on = name not in state.servers_off
        if all(each["name"] != name for each in print_output.servers(state.facts)):
            raise UsageError(f"Server not found: {name}")
        if anew and not is_on:
            raise UsageError(f"The MCP server {name} is disabled. Enable it first")
        if anew or (on != is_on and not await self._session.request(commands.HideServer(name, is_hidden=not on))):
            await self._resume(lambda call: changes.switch_server(call, name, on))
        if fault := await self._fault_of(name):
            raise ClaudeError(fault)

    async def _set_servers(self, wanted: Json) -> Json:
        errors, before = changes.faults_of_servers(wanted), changes.replaceable_servers(self._call)
        sound = {name: server for name, server in wanted.items() if name not in errors}
        added = [name for name, server in sound.items() if not changes.same_server(server, before.get(name))]
        removed = [name for name in before if name not in sound]
        if added or removed:
            await self._resume(lambda call: changes.set_servers(call, sound))
        errors |= {name: fault for name in added if (fault := await self._fault_of(name))}
        return {"added": added, "removed": removed, "errors": errors}
