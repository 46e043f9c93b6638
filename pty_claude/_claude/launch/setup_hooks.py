"""Run the user's Setup hooks, which an interactive start never does.

`claude --init-only` runs them and exits, with no request to the model. But it always names the trigger `init`, and also
runs the SessionStart and SessionEnd hooks. A small hooks module puts both right.
"""

import contextlib
import json
import os
import subprocess
import uuid

from pty_claude._claude import plugin
from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.cli import installed
from pty_claude._claude.cli.arguments import Arguments
from pty_claude._claude.cli.call import Call
from pty_claude._claude.files import read_pipe, read_text
from pty_claude._claude.setup.config import Config, GivenSettings
from pty_claude._codec import Json
from pty_claude._errors import ClaudeError, UsageError, WordedError
from pty_claude._system.files.run_folder import RunFolder

# The flags that decide which hooks there are.
_FLAGS = (
    "--bare --safe-mode --restricted --setting-sources --managed-settings --project-config-root --add-dir "
    "--plugin-dir --plugin-dir-no-mcp --plugin-url"
).split()
_MODULE = """export function register(on) {
  on("classic.Setup", ($, e, next) => next({ ...e, trigger: "TRIGGER" }));
  on("classic.SessionStart", () => ({}));
  on("classic.SessionEnd", () => ({}));
}
"""
_ENDING_S = 5


def run_only(arguments: Arguments, binary: str) -> None:
    """Do as `claude -p --init-only` does."""
    with contextlib.closing(_Runner(binary)) as runner:
        runner.run(*arguments.forwarded(), *runner.settings_flags(arguments))


def run_before(call: Call, binary: str) -> Call:
    """Run the hooks that --init or --maintenance asks for. Gives the call, with the session id that they were told."""
    flag = "--init" if call.arguments.has("--init") else "--maintenance"
    if call.arguments.has("--worktree"):
        raise UsageError(f"{flag} is not supported with --worktree: the hooks would run before the worktree is made")
    config = Config(call.arguments, os.environ, os.getcwd(), GivenSettings(call.arguments.last("--settings")))
    if config.hooks_off and not config.hooks_that_run("Setup"):
        return call
    with contextlib.closing(_Runner(binary)) as runner:
        words = [word for word in call.arguments.forwarded() if word.partition("=")[0] in _FLAGS]
        if flag != "--init" or any(map(config.may_have_hooks_at, ("SessionStart", "SessionEnd"))):
            if config.has_policy or config.hooks_off or not runner.module_is_obeyed():
                raise UsageError(
                    f"{flag} cannot be enforced: it needs a hooks module, and this release, plan or policy has none. "
                    "`claude --init-only` runs the Setup hooks for `init` by themselves"
                )
            words.insert(0, runner.plugin_flag(flag[2:], {}))
        if not call.resumes:  # what a hook writes to CLAUDE_ENV_FILE is kept under the session's id
            session_id = call.arguments.last("--session-id") or str(uuid.uuid4())
            call = call.without_flags("--session-id").with_flag("--session-id", session_id)
            words.append(f"--session-id={session_id}")
        runner.run(*words, *runner.settings_flags(call.arguments))
    return call


class _Runner:
    """Runs `claude --init-only`, and has a folder for the files that it is given."""

    def __init__(self, binary: str) -> None:
        self._binary, self._folder = binary, RunFolder()

    def close(self) -> None:
        self._folder.remove()

    def settings_flags(self, arguments: Arguments) -> list[str]:
        """The caller's --settings. Text goes into a file, since it may be long or secret, or come from a pipe."""
        value = arguments.last("--settings")
        text = value if value and value.lstrip().startswith("{") else read_pipe(value or "")
        if text:
            value = self._folder.write("settings.json", text.encode(errors="replace"))
        return [f"--settings={value}"] if value and text != "" else []

    def plugin_flag(self, trigger: str, hooks: Json) -> str:
        files = {
            ".claude-plugin/plugin.json": plugin.read("plugin.json"),
            ".claude-plugin/types": "",
            "hooks/hooks.json": json.dumps({"hooks": hooks, "modules": ["./register.js"]}),
            "hooks/register.js": _MODULE.replace("TRIGGER", trigger),
        }
        for name, text in files.items():
            self._folder.write(f"plugin/{name}", text.encode())
        return f"--plugin-dir={self._folder.path}/plugin"

    def module_is_obeyed(self) -> bool:
        """Try the module on a hook of our own, with none of the user's: one that has run cannot be taken back."""
        if not Capabilities.of(installed.ask(self._binary, "--version")).hooks_module:
            return False
        proof = os.path.join(self._folder.path, "proof")
        hook = {"type": "command", "command": f": > {plugin.quote(proof)}"}
        flag = self.plugin_flag("maintenance", {"Setup": [{"matcher": "maintenance", "hooks": [hook]}]})
        self.run(flag, "--setting-sources=")
        return os.path.exists(proof)

    def run(self, *words: str) -> None:
        """Wait for as long as the hooks take. A signal that ends the wait ends them too."""
        command, complaints = [self._binary, "--init-only", *words], self._folder.write("stderr", b"")
        try:
            with open(complaints, "wb") as stderr:
                quiet = subprocess.DEVNULL
                process = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=stderr, close_fds=False)
        except OSError as error:
            raise ClaudeError(f"cannot start {self._binary}: {error}") from None
        try:
            process.wait()
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_ENDING_S)
            process.kill()
        if process.returncode:
            said = read_text(complaints).strip()
            raise WordedError(said or f"Error: claude --init-only exited with code {process.returncode}")
