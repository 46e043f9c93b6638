"""What only some machines can do: Claude Code's sandbox, and the namespaces that stand for a policy or a container."""

import shlex
import shutil
import subprocess
import sys

import pytest

PYTHON = sys._base_executable
SANDBOX = {"enabled": True, "enableWeakerNestedSandbox": True, "failIfUnavailable": True}
CONTAINER = ("unshare", "--pid", "--fork", "--mount-proc", "--kill-child")


def _works(*command):
    return bool(shutil.which(command[0])) and not subprocess.run(command, capture_output=True, check=False).returncode


HAS_NAMESPACES = _works(*CONTAINER, "true")
needs_namespaces = pytest.mark.skipif(not HAS_NAMESPACES, reason="making a namespace needs root on Linux")
needs_sandbox = pytest.mark.skipif(
    not (HAS_NAMESPACES and shutil.which("bwrap") and shutil.which("socat")), reason="needs root, bwrap and socat"
)


def under_policy(box, files):
    """From here on the box runs under those managed settings. They lie over /etc in a mount namespace of its own."""
    for name, content in files.items():
        box.write(f"../etc/claude-code/{name}", content)
    mount = f'mount -t overlay overlay -o lowerdir={shlex.quote(str(box.root))}/etc:/etc /etc && exec "$@"'
    box.prefix = ["unshare", "--mount", "--propagation", "private", "sh", "-c", mount, "sh"]
