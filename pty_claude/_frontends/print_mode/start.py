"""From the command line to a running Claude Code. The rest of print mode is imported after the spawn."""

from __future__ import annotations

import itertools
import os
import select
import signal
import sys
import time

from pty_claude._claude.cli import named_inputs
from pty_claude._claude.cli.call import Call
from pty_claude._claude.cli.installed import real_claude
from pty_claude._claude.cli.prompt import Image, Prompt
from pty_claude._errors import ClaudeError, PtyClaudeError, UsageError, WordedError
from pty_claude._frontends.print_mode.signals import SIGNALS, Signalled, raise_on_signals
from pty_claude._sessions.store.recipe import variable_waits_for_reset
from pty_claude._system.files.bounded import check_size
from pty_claude._system.files.lines import pieces

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from pty_claude._claude.cli.arguments import Arguments
    from pty_claude._engine.spawn import Spawn
    from pty_claude._frontends.print_mode.standby.handover import Standby

_STDIN_PATIENCE_S = 3
_LONGEST_STDIN = 10 << 20
_LONGEST_TIMER_S = 100_000_000  # three years. A Mac refuses more
_HINT = "through stdin or as a prompt argument when using --print"


def run(arguments: Arguments) -> int:
    began = time.monotonic()
    call = Call(_with_variables(arguments))
    try:
        raise_on_signals()
        if call.timeout_ms:
            signal.setitimer(signal.ITIMER_REAL, min(call.timeout_ms / 1000, _LONGEST_TIMER_S))
        binary = real_claude(arguments.last("--claude-bin"))
        images = [Image.read(path) for path in arguments.values("--image")]
        if report := arguments.last("--debug-report"):
            call = call.with_flag("--debug-report", os.path.abspath(report))
        _enter_folder(arguments.last("--cwd"))
        if arguments.has("--init-only") or arguments.has("--rewind-files"):
            from pty_claude._frontends.print_mode import chores

            chores.run(arguments, binary)
            return 0
        standby = None
        if os.environ.get("PTY_CLAUDE_STANDBY") == "1":
            from pty_claude._frontends.print_mode.standby.handover import Standby

            standby = Standby(call, binary)
        try:
            return (_run_live if call.live else _run_single)(call, binary, images, standby)
        finally:
            if standby:
                standby.release_claim()
    except (Signalled, ClaudeError) as ending:
        from pty_claude._frontends.print_mode.printer import Printer

        cause = ending.number if isinstance(ending, Signalled) else ending
        printer = Printer(lambda: call, began)
        return printer.exit_code(printer.conclude(cause, unfinished=True))


def _with_variables(arguments: Arguments) -> Arguments:
    """Add the flags that variables stand for. They are for callers that cannot be changed, and a flag beats them."""
    if (on_input := os.environ.get("PTY_CLAUDE_ON_INPUT")) not in (None, "", "wait", "deny"):
        raise UsageError(f"PTY_CLAUDE_ON_INPUT must be wait or deny, not {on_input!r}")
    if on_input == "wait" and not (arguments.has("--on-input") or arguments.last("--permission-prompts") == "none"):
        arguments = arguments.plus("--on-input", "wait")
    return arguments.plus("--wait-for-reset") if variable_waits_for_reset() else arguments


def _enter_folder(folder: str | None) -> None:
    if folder is not None:
        try:
            os.chdir(folder)
        except OSError as error:
            raise UsageError(f"--cwd {folder}: {error.strerror}") from None
        os.environ["PWD"] = os.getcwd()


def _spawn(call: Call, binary: str, first: Prompt | None, standby: Standby | None) -> Spawn:
    from pty_claude._engine.spawn import Spawn  # a call on a standby has no use for it

    named_inputs.check(call.arguments)  # a pipe may stay silent, so it is read while a signal can still end the wait
    if call.arguments.has("--init") or call.arguments.has("--maintenance"):
        from pty_claude._claude.launch import setup_hooks

        call = setup_hooks.run_before(call, binary)
    # From here on there is something to clean up, so signals wait until the event loop can take them.
    signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
    spawn = Spawn(call, binary, first)
    if standby:
        standby.leave_after_cold_start(spawn)
    return spawn


def _run_single(call: Call, binary: str, images: list[Image], standby: Standby | None) -> int:
    text = _prompt_text(call.arguments)
    if standby and (code := standby.serve(call, None, text.encode(), images)) is not None:
        return code
    spawn = _spawn(call, binary, Prompt(text, images), standby)
    from pty_claude._frontends.print_mode.run import Run

    return Run(spawn).to_the_end()


def _prompt_text(arguments: Arguments) -> str:
    argument = os.fsencode(arguments.operands[0]) if arguments.operands else b""
    text = b"\n".join(filter(None, (argument, _read_stdin()))).decode(errors="replace")
    if not text:
        raise WordedError(f"Error: Input must be provided either {_HINT}")
    if not text.strip():
        raise WordedError(f"Error: Input contained only whitespace. Provide a prompt with text {_HINT}")
    return text


def _read_stdin() -> bytes:
    if sys.stdin is None or os.isatty(0):
        return b""
    if not select.select([0], [], [], _STDIN_PATIENCE_S)[0]:
        advice = "If piping from a slow command, redirect stdin explicitly: < /dev/null to skip, or wait longer."
        warning = f"Warning: no stdin data received in {_STDIN_PATIENCE_S}s, proceeding without it."
        print(warning, advice, file=sys.stderr)
        return b""
    data = bytearray()
    for piece in pieces(0):
        data += piece
        if len(data) > _LONGEST_STDIN:
            advice = "Pass large content as a file path in your prompt instead."
            raise WordedError(f"Error: piped stdin input exceeds 10MB. {advice}")
    return bytes(data)


def _run_live(call: Call, binary: str, images: list[Image], standby: Standby | None) -> int:
    """Run with stream-json input. `initialize` decides how Claude Code starts, so the first frame is read before."""
    from pty_claude._wire import control

    read = bytearray()  # until the first frame
    opening = None

    def stdin() -> Iterator[bytes]:
        for piece in pieces(0):
            if opening is None:
                read.extend(piece)
                check_size(len(read), 2 * control.LONGEST_LINE, "the input before the first message")
            yield piece

    frames = control.frames(stdin(), lambda text: print(text, file=sys.stderr, flush=True))
    if (opening := next(frames, None)) is None:
        return 0
    initializes = opening["type"] == "control_request" and opening["request"].get("subtype") == "initialize"
    initialize = opening["request"] if initializes else None
    try:
        call = control.initialized(call, initialize) if initialize else call
        if standby and (code := standby.serve(call, initialize, bytes(read), images)) is not None:
            return code
        spawn = _spawn(call, binary, None, standby)
    except PtyClaudeError as error:
        if initializes:
            from pty_claude._frontends.print_mode.live import refuse_before_launch

            refuse_before_launch(opening, error)
        raise
    from pty_claude._frontends.print_mode.live import LiveRun

    return LiveRun(spawn, itertools.chain([opening], frames), images).to_the_end()
