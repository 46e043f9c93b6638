"""Viewers for `make soak`. They come to a run while its model waits, press no key, and go in every way."""

import contextlib
import os
import signal
import threading
import time
from collections import Counter

from tests.e2e.lasting import Window
from tests.e2e.runs.calls import DETACH

SEEN = Counter()  # by command and fate
# Each command's words, and what it shows once it has reached the run.
_COMMANDS = {
    "list": (("sessions", "--runs", "--json"), "sessionId"),
    "status": (("status", "NAME", "--json"), "sessionId"),
    "watch": (("watch", "NAME"), "run number"),
    "attach": (("attach", "NAME"), "run number"),
    "take": (("attach", "--take", "NAME"), "run number"),
}
_FATES = ("stays", "leaves", "is killed", "stalls")
_LONGEST_VISIT_S = 1.0


class Audience:
    """The viewers of one run."""

    def __init__(self, box, chance, count, has_a_request):
        """A request waits for whoever has the keyboard, so in a run with one that viewer must go."""
        self._box, self._name = box, f"viewed-{os.urandom(4).hex()}"
        self.flags, self.problems = [f"--name={self._name}"] if count else [], []
        self._visits, self._threads, self._is_over = [], [], threading.Event()
        for command in chance.sample(sorted(_COMMANDS), count):
            fates = _FATES[1:3] if command == "take" and has_a_request else _FATES
            self._visits.append((command, chance.choice(fates), chance.uniform(0, _LONGEST_VISIT_S)))

    def arrive(self):
        """Returns when each has reached the run. Only the first call does anything."""
        visits, self._visits = self._visits, []
        arrivals = [threading.Event() for _ in visits]
        for visit, arrived in zip(visits, arrivals, strict=True):
            self._threads.append(thread := threading.Thread(target=self._visit, args=(*visit, arrived)))
            thread.start()
        for arrived in arrivals:
            arrived.wait()

    def disperse(self):
        """Call this when the run has ended."""
        self._is_over.set()
        for thread in self._threads:
            thread.join()

    def _visit(self, command, fate, seconds, arrived):
        words, sign = _COMMANDS[command]
        window = Window(self._box, *(self._name if word == "NAME" else word for word in words))
        try:
            window.shows(lambda _: sign.encode() in window.written or sign in window.display.text)
            if fate == "stalls":
                _signal(window, signal.SIGSTOP)
            arrived.set()
            self._go(window, command, fate, seconds)
            code = window.finish()
            assert b"Traceback" not in window.written, "it has crashed"
            assert fate in ("leaves", "is killed") or code == 0, f"exit {code}"
            SEEN[f"{command} {fate}"] += 1
        except AssertionError as error:
            self.problems.append(f"a viewer ({command}) that {fate}: {error}\n{window.display.text}")
        finally:
            arrived.set()
            window.process.close(force=True)

    def _go(self, window, command, fate, seconds):
        if fate == "stalls":
            self._is_over.wait()
            _signal(window, signal.SIGCONT)
        elif fate != "stays":
            time.sleep(seconds)
            if fate == "is killed":
                _signal(window, signal.SIGKILL)
            else:
                with contextlib.suppress(OSError):  # it has ended with the run
                    window.process.write(DETACH if command in ("attach", "take") else b"\x03")


def _signal(window, number):
    os.kill(window.process.pid, number)  # it is not reaped yet, so the pid is still its own
