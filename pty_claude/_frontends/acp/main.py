"""The command line of `acp`."""

import argparse
import asyncio
import os
import stat

from pty_claude._errors import UsageError


def _is_a_stream(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(descriptor)


def main(argv: list[str]) -> int:
    _, claude_args = argparse.ArgumentParser(
        "pty-claude acp",
        usage="%(prog)s [CLAUDE FLAGS]",
        description="Serve the Agent Client Protocol on stdin and stdout. Flags go to each new session's Claude Code.",
        allow_abbrev=False,
    ).parse_known_args(argv[1:])
    try:
        from pty_claude._frontends.acp import agent
    except ModuleNotFoundError as error:
        advice = 'In pty-claude\'s source folder, run: pip install ".[acp]"'
        raise UsageError(f"acp needs agent-client-protocol ({error}). {advice}") from None
    if not (_is_a_stream(0) and _is_a_stream(1)):  # asyncio would wait on /dev/null for ever
        raise UsageError("acp talks to an editor, so its stdin and stdout must be pipes or sockets")
    asyncio.run(agent.serve(claude_args))
    return 0
