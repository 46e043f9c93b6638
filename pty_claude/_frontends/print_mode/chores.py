"""The calls that do one thing and exit, with no prompt and no request to the model."""

import os
import sys

from pty_claude._claude.cli.arguments import Arguments
from pty_claude._claude.launch import setup_hooks
from pty_claude._claude.records import checkpoints, history
from pty_claude._claude.setup.config import Config, GivenSettings
from pty_claude._errors import UsageError, WordedError


def run(arguments: Arguments, binary: str) -> None:
    if arguments.has("--init-only"):
        setup_hooks.run_only(arguments, binary)
    else:
        _rewind_files(arguments, arguments.last("--rewind-files") or "")


def _rewind_files(arguments: Arguments, prompt_id: str) -> None:
    if not arguments.has("--resume"):
        raise WordedError("Error: --rewind-files requires --resume")
    if any(arguments.operands[:1]):
        raise WordedError("Error: --rewind-files is a standalone operation and cannot be used with a prompt")
    config = Config(arguments, os.environ, os.getcwd(), GivenSettings(arguments.last("--settings")))
    transcript = history.to_resume(arguments, config.project)
    rows = history.records_with(transcript, os.fsencode(prompt_id)) if transcript else ()
    if not any((row.get("uuid"), row.get("type")) == (prompt_id, "user") for row in rows):
        raise WordedError(
            f"Error: --rewind-files requires a user message UUID, but {prompt_id} is not a user message in this session"
        )
    if not config.wants_checkpoints:
        raise WordedError("Error: File rewinding is not enabled.")
    try:
        skipped = checkpoints.rewind(config.dir, transcript, config.cwd, prompt_id, dry_run=False)["skippedLinks"]
    except UsageError as error:
        raise WordedError(f"Error: {error}") from None
    if skipped:
        print(f"Warning: {skipped} of the files were left as they are, because links lead elsewhere.", file=sys.stderr)
    print(f"Files rewound to state at message {prompt_id}")
