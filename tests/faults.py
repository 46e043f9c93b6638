"""A machine that misbehaves: its locks, its clock and its disks. Only the processes of one box are affected."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

needs_preloading = pytest.mark.skipif(
    not (sys.platform == "linux" and shutil.which("gcc")), reason="needs Linux and gcc"
)


def _preload(box, **macros):
    library = box.root / "faults.so"
    defined = [f"-D{name}={value}" for name, value in macros.items()]
    source = Path(__file__).with_suffix(".c")
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", library, *defined, source, "-ldl"], check=True)
    box.env["LD_PRELOAD"] = str(library)


def on_nfs(box):
    """Locks and leases are as on NFS 4, in the home and in the temporary folder."""
    _preload(box, NFS=1)


def without_locks(box):
    _preload(box, NO_LOCKS=1)


class Clock:
    """The wall clock of the box's processes. The times of files do not follow it, as on a file server."""

    def __init__(self, box):
        self._link = box.root / "clock"
        _preload(box, CLOCK_LINK=f'"{self._link}"')

    def command(self, seconds):
        """The shell command that puts it so far ahead of the true time."""
        return f"ln -sfn -- {seconds} {self._link}"

    def set(self, seconds):
        subprocess.run(self.command(seconds), shell=True, check=True)


def on_small_disks(box, *folders, full=False):
    """Each command of the box finds an empty disk at each folder. Gives the shell command that fills them."""
    paths = [shlex.quote(str(folder)) for folder in folders]
    fill = "; ".join(f"cat /dev/zero >> {path}/filler 2> /dev/null" for path in paths) + "; true"
    mounts = [f"mkdir -p {path} && mount -t tmpfs -o size=8m tmpfs {path} || exit" for path in paths]
    script = "; ".join([*mounts, fill if full else "true", 'exec "$@"'])
    box.prefix = ["unshare", "--mount", "--propagation", "private", "sh", "-c", script, "sh"]
    return fill
