"""What is done for a Mac. A test that names `mac` runs under its limits, and one that names `anywhere` also without."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from pty_claude._claude.launch.environment import SKIP_TRUST
from pty_claude._testing.mcp_server import mcp_server
from pty_claude._testing.model import Reply, use
from tests import releases
from tests.e2e.print_mode.test_process import stand_in
from tests.e2e.sessions.test_session_commands import TOUCH, go_on, number, start
from tests.harness import JSON, Box, hook, wait_until
from tests.oracle import same

COMPOSED, DECOMPOSED = "caf\u00e9", "cafe\u0301"
# It outlasts a hang-up, has a session of its own, and says its pid.
DAEMON = shlex.join(
    [sys.executable, "-c", "import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(600)"]
)


@pytest.fixture(params=["here", "limited"])
def anywhere(request):
    """A box, and whether the pty-claude in it can adopt orphans."""
    if request.param == "limited":
        request.getfixturevalue("mac")
    with Box() as box:
        yield box, request.param == "here" and sys.platform == "linux"


def pid_in(box, name):
    return int(wait_until(lambda: box.path(name).exists() and box.path(name).read_text(), name))


def start_a_family(box, *flags):
    """A server that outlasts its stdin, and a command with an orphan in its session and a child outside it."""
    server = mcp_server()
    stubborn = f"trap '' HUP INT TERM; {shlex.join([server['command'], *server['args']])}; sleep 600"
    config = json.dumps({"mcpServers": {"helper": {"command": "/bin/sh", "args": ["-c", stubborn]}}})
    box.script(Reply(use("Bash", command=f"(sleep 600 & echo $! > orphan); {DAEMON} > daemon; true")))
    running = box.start("go", "--allowedTools=Bash", "--mcp-config", config, *flags, stdin=subprocess.DEVNULL)
    assert {pid_in(box, "orphan"), pid_in(box, "daemon"), box.claude_pid()} < set(box.processes())
    return running


@pytest.mark.thorough
def test_only_linux_adopts_orphans_and_has_file_events(anywhere):
    box, adopts = anywhere
    ours = start_a_family(box).process.pid
    assert (psutil.Process(pid_in(box, "orphan")).ppid() == ours) == adopts
    if sys.platform == "linux":
        folder = f"/proc/{ours}/fd"

        def watches():
            return any("inotify" in os.path.realpath(f"{folder}/{name}") for name in os.listdir(folder))

        assert wait_until(watches) if adopts else not watches()


@pytest.mark.thorough
def test_the_limits_catch_what_would_fail_on_a_mac(mac, box):
    assert box.run("go").stdout == "OK\n"
    for code, noted in (
        ("os.listdir('/proc')", "/proc"),
        ("ctypes.CDLL(None).prctl", "prctl"),
        ("ptyprocess.PtyProcess.spawn(['true'])", "descriptors closed one by one"),
        ("socket.socket(socket.AF_UNIX).bind('s' * 104)", "a socket's path"),
    ):
        before = mac.log.read_text()
        box.execute(
            [sys.executable, "-c", f"import ctypes, os, ptyprocess, socket; __package__ = 'pty_claude'; {code}"]
        )
        assert mac.log.read_text() == f"{before}broken: {noted}\n"
        mac.log.write_text(before)


@pytest.mark.sample("limited-is killed")
@pytest.mark.parametrize("how", ["is killed", "hangs"])
def test_all_that_claude_code_started_ends_with_it(anywhere, how):
    box, _ = anywhere
    # A hang-up wakes the session's leader, so only under a wrapper does a stopped Claude Code stay so.
    running = start_a_family(box, *[stand_in(box, 'trap : HUP; claude "$@"; exit')] * (how == "hangs"))
    if how == "hangs":
        os.kill(box.claude_pid(), signal.SIGSTOP)
        running.process.terminate()
    else:
        os.kill(box.claude_pid(), signal.SIGKILL)
    assert running.finish()[0] == (143 if how == "hangs" else 1)
    wait_until(lambda: not box.processes(), "the last process to end")


@pytest.mark.thorough
def test_another_run_and_a_reader_of_our_files_are_spared(mac, box):
    killed = start_a_family(box)
    claude, (folder,) = box.claude_pid(), box.our_temporary_files()
    reader = box.start("-f", folder / "way-back", command=["tail"], start_new_session=True).process
    with Box() as other:
        start_a_family(other)
        spared = [pid_in(other, "orphan"), pid_in(other, "daemon"), other.claude_pid(), reader.pid]
        os.kill(claude, signal.SIGKILL)
        killed.finish()
        wait_until(lambda: box.processes() == [reader.pid], "the run's own processes to end")
        assert not {psutil.Process(pid).status() for pid in spared} & {psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE}


@pytest.mark.thorough
def test_a_clean_exit_leaves_a_daemon_alone_and_imports_no_psutil(anywhere):
    box, _ = anywhere
    box.env["PYTHONPROFILEIMPORTTIME"] = "1"
    box.script(Reply(use("Bash", command=f"{DAEMON} > daemon 2> /dev/null & until [ -s daemon ]; do sleep 0.1; done")))
    done = box.run("go", "--allowedTools=Bash")
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert (done.stdout, "ptyprocess" in imported, "psutil" in imported) == ("OK\n", True, False)
    assert pid_in(box, "daemon") in box.processes()


@pytest.mark.thorough
def test_keys_that_are_more_than_the_terminal_takes_at_once(mac, box):
    words = "日本語" * 200
    box.script(TOUCH)
    asked = start(box)
    go_on(box, asked, "--select", number(asked, "No"), words)
    assert words in json.dumps(box.model.requests[-1].newest, ensure_ascii=False)
    assert "a write was cut" in mac.met


@pytest.mark.thorough
def test_the_limit_on_descriptors_and_odd_variables_get_through(mac):
    """A shell on the way would drop such a name here, as it drops DYLD_LIBRARY_PATH on a Mac."""
    server = mcp_server()
    code = "import os, sys; open('server', 'w').write(os.environ['odd.name']); os.execv(sys.executable, sys.argv[1:])"
    config = {"mcpServers": {"helper": {**server, "args": ["-c", code, server["command"], *server["args"]]}}}
    seen = same(
        "go",
        "--allowedTools=Bash",
        f"--mcp-config={json.dumps(config)}",
        script=[Reply(use("Bash", command="ulimit -Sn > limit"))],
        env={"odd.name": "kept"},
        also=lambda box: [box.path(name).read_text() for name in ("server", "limit")],
    )
    assert seen["also"][0] == "kept"


@pytest.fixture
def decomposed(mac, box):
    """A folder that has both names, as on a Mac. Claude Code knows it by one, and the system tells us the other."""
    box.path(COMPOSED).mkdir()
    box.path(DECOMPOSED).symlink_to(COMPOSED)
    box.project = box.path(COMPOSED)


@pytest.mark.thorough
def test_continue_in_a_folder_whose_name_is_decomposed(box, decomposed):
    session = box.json("go", "--name", "a title", *JSON)["session_id"]
    for flags in (["--continue"], ["--resume", "a title"]):
        assert box.json("again", *flags, *JSON)["session_id"] == session


@pytest.mark.thorough
def test_trust_in_a_folder_whose_name_is_decomposed(box, decomposed):
    """Only where we find none do we set the variable that passes its dialog by."""
    box.write("~/.claude/settings.json", hook("Stop", f'echo "${{{SKIP_TRUST}-unset}}" >> seen'))
    box.json("go", *JSON)
    box.trust()
    box.json("go", *JSON)
    assert box.path("seen").read_text().split() == ["1", "unset"]


@pytest.mark.thorough
def test_sessions_are_listed_by_either_name_of_their_folder(box, decomposed):
    session = start(box)["sessionId"]
    recipe = json.loads(box.path(f"~/.pty-claude/sessions/{session}/session.json").read_text())
    box.write(
        f"~/.pty-claude/sessions/{session}/session.json", {**recipe, "cwd": str(box.project.with_name(DECOMPOSED))}
    )
    assert [each["sessionId"] for each in box.json("sessions", "--json", "--cwd", str(box.project))] == [session]


@pytest.mark.thorough
def test_a_configuration_folder_whose_name_is_decomposed(box):
    """Claude Code composes this one on every system."""
    box.path(f"~/{DECOMPOSED}").mkdir()
    box.env["CLAUDE_CONFIG_DIR"] = str(box.path(f"~/{DECOMPOSED}"))
    session = box.json("go", *JSON)["session_id"]
    assert box.json("again", "--continue", *JSON)["session_id"] == session


@pytest.mark.thorough
def test_a_sandbox_asks_the_keychain_for_nobodys_login():
    """The last releases that are scripts take Node's word for the system, and then run `security`."""
    with Box("2.1.96") as box:
        box.write("../bin/security", '#!/bin/sh\necho "$@" >> ~/asked; exit 44\n').chmod(0o755)
        darwin = box.write("~/darwin.cjs", 'Object.defineProperty(process, "platform", { value: "darwin" });')
        box.env["NODE_OPTIONS"] = f"--require={darwin}"
        del box.env["ANTHROPIC_AUTH_TOKEN"]
        box.execute([box.claude, "auth", "status"])
        asked = [line.split() for line in box.path("~/asked").read_text().splitlines() if "generic-password" in line]
    assert {words[words.index("-a") + 1] for words in asked} == {"pty-claude-sandbox"}


def test_the_check_for_leftovers_sees_one_and_fails_when_it_is_blind(box, monkeypatch):
    box.write("deep/file", "")
    assert box.processes() == []
    left = int(box.execute(["sh", "-c", "cd deep; sleep 600 > /dev/null 2>&1 & echo $!"]).stdout)
    assert box.processes() == [left]
    with monkeypatch.context() as blind:
        blind.setattr(psutil, "pids", lambda: [os.getpid()])
        with pytest.raises(RuntimeError, match="cannot see"):
            box.processes()


@pytest.mark.parametrize("new", [["python3.12"], []], ids=["beside a new one", "alone"])
def test_make_passes_over_an_old_python3(box, new):
    for name in ("Makefile", "pyproject.toml", "requirements.lock"):
        shutil.copy(releases.ROOT / name, box.project)
    for name, version in {"python3": (3, 9), **dict.fromkeys(new, (3, 12))}.items():
        checks = f'exec {shlex.quote(sys.executable)} -c "import sys; sys.version_info = {version}; $2"'
        box.write(f"../bin/{name}", f'#!/bin/sh\n[ "$1" = -c ] && {checks}\necho {name} >> chosen; exit 1\n').chmod(
            0o755
        )
    box.env["PATH"] = str(box.bin)
    done = box.execute([shutil.which("make"), ".venv/ready"])
    chosen = box.path("chosen").read_text().split() if box.path("chosen").exists() else []
    assert (chosen, "Python 3.11 or later is needed" in done.stderr) == (new, not new)
