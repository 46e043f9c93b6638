"""Find the real claude, and ask it about itself."""

import contextlib
import itertools
import os
import sys
from collections.abc import Iterator

from pty_claude._claude.cli import arguments, flags
from pty_claude._claude.files import read_text
from pty_claude._errors import ClaudeError

_ASKING_S = 30
# Where installers put claude: the native one, the old local one, and package managers.
_IN_THE_HOME = (".local/bin", ".claude/local", ".npm-global/bin", ".bun/bin", ".volta/bin", ".local/share/pnpm")
_OF_THE_MACHINE = ("/opt/homebrew/bin", "/usr/local/bin", "/home/linuxbrew/.linuxbrew/bin", "/usr/bin")


def _is_us(path: str) -> bool:
    """Whether the file is a link to our command, a copy of it, or a script that runs it."""
    try:
        with open(path, "rb") as file:
            start = file.read(2048)
    except OSError:
        return False
    programs = (word.strip(b"\"'").rpartition(b"/")[2] for word in start.split())
    return start.startswith(b"#!") and (b"pty_claude" in start or b"pty-claude" in programs)


def _folders_off_the_path() -> Iterator[str]:
    """Where else claude may be. Cron and service managers give a job a PATH that has none of these."""
    import glob
    import pwd
    import re

    if os.path.basename(sys.argv[0]) == "pty-claude":  # any other program's folder may be an untrusted project
        yield os.path.dirname(os.path.abspath(sys.argv[0]))
    home = os.path.expanduser("~")
    yield from (os.path.join(home, folder) for folder in _IN_THE_HOME)
    for prefix in re.findall(r"(?m)^prefix *= *(.*\S)", read_text(os.path.join(home, ".npmrc"))):
        yield os.path.join(home, os.path.expandvars(os.path.expanduser(prefix)), "bin")
    of_nvm = glob.glob(f"{glob.escape(home)}/.nvm/versions/node/v*/bin")
    yield from sorted(of_nvm, key=lambda path: list(map(int, re.findall(r"\d+", path))), reverse=True)
    # A caller who has made up a home wants to be kept apart from what this machine has.
    with contextlib.suppress(KeyError, OSError):
        if os.path.samefile(home, pwd.getpwuid(os.getuid()).pw_dir):
            yield from _OF_THE_MACHINE


def real_claude(chosen: str | None = None) -> str:
    chosen = chosen or os.environ.get("PTY_CLAUDE_REAL_BIN")
    if chosen:
        import shutil  # a call on a standby would notice it

        path = shutil.which(os.path.expanduser(chosen))
        if not path:
            raise ClaudeError(f"claude not found: {chosen} is not an executable file")
        if _is_us(path):
            raise ClaudeError(f"{chosen} is pty-claude itself; name the real claude")
        return os.path.abspath(path)
    for folder in itertools.chain(os.get_exec_path(), _folders_off_the_path()):
        path = os.path.join(folder, "claude")
        if os.path.isfile(path) and os.access(path, os.X_OK) and not _is_us(path):
            return os.path.abspath(path)
    raise ClaudeError(
        "claude not found on PATH, nor where its installers put it: "
        "install Claude Code, or name it with --claude-bin or PTY_CLAUDE_REAL_BIN"
    )


class Question:
    """Runs `claude --help`, `claude --version` or a subcommand, while we go on with other work."""

    def __init__(self, binary: str, *words: str, cwd: str | None = None, env: dict[str, str] | None = None) -> None:
        from subprocess import DEVNULL, PIPE, Popen

        self._failure = f"cannot run {binary} {' '.join(words)}"
        try:
            self._process = Popen([binary, *words], cwd=cwd, env=env, stdin=DEVNULL, stdout=PIPE, stderr=PIPE)
        except OSError as error:
            raise ClaudeError(f"{self._failure}: {error}") from None

    def answer(self) -> str:
        from subprocess import TimeoutExpired

        with self._process as process:
            try:
                output, complaint = process.communicate(timeout=_ASKING_S)
            except TimeoutExpired as error:
                raise ClaudeError(f"{self._failure}: {error}") from None
            finally:
                process.kill()
        return (output or complaint).decode(errors="replace")


def ask(binary: str, *words: str, cwd: str | None = None, env: dict[str, str] | None = None) -> str:
    return Question(binary, *words, cwd=cwd, env=env).answer()


def parse(argv: list[str]) -> arguments.Arguments:
    """Parse a command line. A flag that our table lacks is looked up in the help of the claude that it names."""

    def listed_flags() -> dict[str, flags.Flag]:
        # Read from the raw words, since --claude-bin may come after the flag that is in question.
        named = [after for word, after in itertools.pairwise(argv) if word == "--claude-bin"]
        named += [word.partition("=")[2] for word in argv if word.startswith("--claude-bin=")]
        return flags.from_help(ask(real_claude(named[-1] if named else None), "--help"))

    return arguments.parse(argv, listed_flags)
