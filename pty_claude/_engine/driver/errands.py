"""The core's `Errands`: questions to the front end, and work in other threads and processes."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from pty_claude._claude.hooks import hook_answers
from pty_claude._claude.launch.launch import Launch
from pty_claude._codec import Json
from pty_claude._engine.core.waits import Limit
from pty_claude._engine.driver.program import Program
from pty_claude._engine.frontend import Frontend
from pty_claude._errors import UsageError
from pty_claude._system.threads import in_thread


class Errands:
    """What few calls need is imported only when they do. The schema's validator is slow to import."""

    def __init__(
        self, launch: Launch, program: Program, frontend: Frontend, start_again: Callable[[bool], Awaitable[None]]
    ) -> None:
        self._launch, self._program, self._start_again = launch, program, start_again
        self.decide, self.call_hook = frontend.decide, frontend.call_hook
        self.get_input, self.call_server = frontend.get_input, frontend.call_server
        self.on_server_connected = frontend.on_server_connected
        self.tool_schema: Json | None = None  # what the model is offered for --json-schema
        self._one_check_at_a_time = asyncio.Lock()  # a reply can hand over many answers, and each check may take 1 GiB

    async def start_again(self, resumes: bool) -> None:
        await self._start_again(resumes)

    async def load_schema(self) -> None:
        """Raises if the call has a schema that is broken."""
        if (given := self._launch.call.schema) is None:
            return
        from pty_claude._claude.hooks import schema
        from pty_claude._system.processes.apart import last_result

        def checked() -> list[Json]:
            schema.check(given)
            return [schema.for_tool(given)]

        self.tool_schema = await last_result(checked, int(Limit.SCHEMA_CHECK.seconds), otherwise=None)
        if self.tool_schema is None:
            raise schema.refusal(Limit.SCHEMA_CHECK.meaning)

    async def check_answer(self, answer: Json) -> str | None:
        from pty_claude._claude.hooks import schema
        from pty_claude._system.processes.apart import last_result

        check = partial(schema.complaints, self._launch.call.schema or {}, answer)
        async with self._one_check_at_a_time:
            return await last_result(check, int(Limit.SCHEMA_CHECK.seconds), otherwise=schema.TOO_COSTLY)

    async def run_display_hook(self, hook: Json, payload: Json) -> str | None:
        from pty_claude._claude.hooks import display_hooks

        config = self._launch.config
        return hook_answers.text_to_show(await in_thread(display_hooks.run, hook, payload, config.env, config.cwd))

    async def list_plugins(self) -> list[Json]:
        return await in_thread(self._launch.inquiry.plugins)

    async def rewind_files(self, prompt_id: str, is_dry_run: bool) -> Json:
        from pty_claude._claude.records import checkpoints

        launch, row_id = self._launch, self._program.archive.row_named(prompt_id)
        if not launch.config.wants_checkpoints:
            raise UsageError("File rewinding is not enabled.")
        rewind = partial(checkpoints.rewind, launch.records, self._program.transcript, launch.config.cwd, row_id)
        # To count the changed lines of a large file is slow. But no prompt may pass a real rewind.
        return await in_thread(lambda: rewind(dry_run=True)) if is_dry_run else rewind(dry_run=False)
