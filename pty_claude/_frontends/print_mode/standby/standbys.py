"""The places where standbys wait. There are few, which is what caps their number.

A place is a host's folder. Whoever has the lock on its `claim` is the only one who may take or end its standby.
"""

import _blake2  # hashlib would load OpenSSL, which costs a call on a standby 4 ms
import contextlib
import json
import os
import sys
import time

from pty_claude._codec import Json
from pty_claude._errors import PtyClaudeError
from pty_claude._sessions.store import registry
from pty_claude._sessions.store.line import Line
from pty_claude._system.clock import timestamp
from pty_claude._system.processes import detached, surroundings
from pty_claude._version import VERSION

FORMAT = 1  # of `live.json` and the requests
MOST = 4
IDLE_S = 300.0
ANSWER_S = 5.0  # a host that is slower than this is passed over
OTHER_SANDBOX = "the standby is under other Landlock rules"
# After the hand-over, a call sends the numbers of its signals or this, and its host an exit code or this.
PING, PONG = 0, 255
_HEAD_START_S = 1.0  # of the call that leaves a standby, which would slow its start
_MAKING_ROOM_S = 0.5
_RETRY_S = 0.005


def identity(program: str, flags: object) -> dict[str, str]:
    """What a call and its standby must have in common. These are digests, since a flag or a variable can be secret."""
    folder = os.stat(".")
    parts = {
        "folder": (os.getcwd(), folder.st_dev, folder.st_ino),
        "program": (program, sys.executable, __file__, VERSION, FORMAT),
        "flags": flags,
        "environment": sorted(os.environb.items()),
        "user, limits or container": surroundings.confinement(),
    }
    return {name: _blake2.blake2b(ascii(part).encode(), digest_size=16).hexdigest() for name, part in parts.items()}


class Place(registry.HostFolder):
    """A folder in which one standby can wait."""

    def call(self, patience: float) -> Line | None:
        """Connect to the standby, waiting for one that is starting. None if it has gone, or is out of reach."""
        deadline = time.monotonic() + patience
        while not (line := Line.to(self)) and self.alive and time.monotonic() < deadline:
            time.sleep(_RETRY_S)
        if line:
            line.socket.settimeout(patience)
        return line

    def stop(self, patience: float, to_the_end: bool) -> None:
        """Ask the standby to end. Its place is free once it answers. `to_the_end` waits until it has gone."""
        if line := self.call(patience):
            with contextlib.closing(line.socket), contextlib.suppress(OSError):
                line.send({"do": "close"})
                for kind, _ in line.answers():
                    if kind == "reply" and not to_the_end:
                        return
                    line.socket.settimeout(2 * ANSWER_S)

    def wake(self) -> None:
        """Resume a stopped host, which can neither answer nor end. Its pid may be a container's, so that is checked."""
        import psutil

        with contextlib.suppress(psutil.Error, KeyError):
            if self.folder in (host := psutil.Process(self.live()["pid"])).cmdline():
                host.resume()

    def status(self) -> Json:
        live = self.live()
        return {key: live.get(key) for key in ("state", "cwd", "flags", "pid", "since")}


def places() -> list[Place]:
    folder = os.path.join(registry.home(), "standby")
    os.makedirs(folder, 0o700, exist_ok=True)
    found = os.lstat(folder)
    if found.st_uid != os.getuid() or found.st_mode & 0o077:  # a call gives its prompt and its pipes to what is there
        raise PtyClaudeError(f"{folder} is not private to you")
    return [Place(os.path.join(folder, str(number))) for number in range(MOST)]


def waiting() -> list[Place]:
    """The places that have a standby, the oldest first."""
    return sorted((place for place in places() if place.alive), key=lambda place: str(place.live().get("since")))


def leave(module: str, recipe: Json, shown_flags: list[str]) -> int | None:
    """Have `module` run as a host that gets the recipe on its stdin. Gives its claim, to be unlocked at our exit."""
    others = (place for place in waiting() if place.live().get("identity") != recipe["identity"])
    for place in (*(each for each in places() if not each.alive), *others):
        os.makedirs(place.folder, 0o700, exist_ok=True)
        if (claim := place.lock("claim")) is None:
            continue
        if place.alive:
            place.stop(_MAKING_ROOM_S, to_the_end=False)
        if (lock := _lock_for_new_host(place)) is None:
            os.close(claim)
            continue
        about = {"cwd": os.getcwd(), "flags": shown_flags, "since": timestamp(time.time())}
        place.publish({"version": FORMAT, "identity": recipe["identity"], "state": "starting", **about})
        files = [_unnamed_file(place, data) for data in (json.dumps(recipe).encode(), b"", b"")]
        command = [sys.executable, "-P", "-m", module, place.folder]
        detached.start_when_we_exit(command, _HEAD_START_S, files, lock, claim)
        for descriptor in (*files, lock):
            os.close(descriptor)
        return claim
    return None


def _lock_for_new_host(place: Place) -> int | None:
    """Lock the place for a new host. This tries a few times, since whoever looks at a place locks it for a moment."""
    for _ in range(3):
        if (lock := place.lock("lock")) is not None:
            return lock
        time.sleep(_RETRY_S)
    return None


def _unnamed_file(place: Place, data: bytes) -> int:
    path = place.path("unnamed")
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o600)
    os.unlink(path)
    with open(descriptor, "wb", closefd=False) as file:
        file.write(data)
    os.lseek(descriptor, 0, os.SEEK_SET)
    return descriptor
