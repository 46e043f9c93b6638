"""Each front end on a fake engine, as its caller sees it."""

import contextlib
import itertools
import json
import os
import queue
import socket
import threading

from pty_claude._claude.cli.arguments import parse
from pty_claude._claude.cli.call import Call
from pty_claude._claude.cli.prompt import Prompt
from pty_claude._frontends.print_mode.live import LiveRun
from pty_claude._frontends.print_mode.run import Run
from pty_claude._sessions.host.host import Host
from pty_claude._sessions.store.line import PROTOCOL
from pty_claude._sessions.store.prompt_queue import PromptQueue
from pty_claude._system.files.locks import try_lock
from pty_claude._wire import control
from tests.unit.frontends.fake import Engine
from tests.unit.frontends.stepper import HUNG_S

STREAM = ("--output-format=stream-json", "--verbose")


class _Printing:
    def __init__(self, engine, capfd):
        self.engine, self._capfd = engine, capfd
        self._output = ("", "")

    def _read(self):
        self._output = tuple(old + new for old, new in zip(self._output, self._capfd.readouterr(), strict=True))
        return self._output

    @property
    def stdout(self):
        return self._read()[0]

    @property
    def stderr(self):
        return self._read()[1]

    @property
    def code(self):
        """None while it runs."""
        return self.engine.stepper.result if self.engine.stepper.has_ended else None

    @property
    def events(self):
        return [json.loads(line) for line in self.stdout.splitlines()]

    @property
    def kinds(self):
        return [each["subtype"] if each["type"] == "system" else each["type"] for each in self.events]

    def of_type(self, kind):
        return [each for each in self.events if each["type"] == kind]

    @property
    def results(self):
        return self.of_type("result")


class Printed(_Printing):
    """A run whose one prompt waits to be typed."""

    def __init__(self, stepper, capfd, flags):
        super().__init__(Engine(stepper, Call(parse(flags)), Prompt("go")), capfd)
        stepper.start(Run(self.engine.spawn).to_the_end)


def user(text, **fields):
    """Its text is also its id."""
    return {"type": "user", "message": {"role": "user", "content": text}, "uuid": text, **fields}


class Live(_Printing):
    """A run with stream-json input, whose `initialize` has been answered."""

    def __init__(self, stepper, capfd, flags):
        super().__init__(Engine(stepper, Call(parse(["--input-format=stream-json", *STREAM, *flags]))), capfd)
        self._stepper, self._ids = stepper, map(str, itertools.count())
        self._lines, self._readers = queue.SimpleQueue(), queue.SimpleQueue()
        stepper.start(LiveRun(self.engine.spawn, control.frames(self._stdin(), print), []).to_the_end)
        self._reader = self._readers.get(timeout=HUNG_S)
        self.engine.commands.clear()

    def _stdin(self):
        line = b'{"type": "control_request", "request_id": "first", "request": {"subtype": "initialize"}}\n'
        while line:
            yield line
            self._readers.put(threading.current_thread())  # it has passed on what it had, and asks for more
            line = self._lines.get()

    def send(self, *frames):
        """They come in one read."""
        self._lines.put("".join(json.dumps(frame) + "\n" for frame in frames).encode())
        self._readers.get(timeout=HUNG_S)
        self._stepper.settle()

    def say(self, *texts, **fields):
        self.send(*(user(text, **fields) for text in texts))

    def end_input(self, bad_line=b""):
        self._lines.put(bad_line)
        self._reader.join(HUNG_S)
        self._stepper.settle()

    def request(self, subtype, **fields):
        """Gives the request's id."""
        request_id = next(self._ids)
        self.send({"type": "control_request", "request_id": request_id, "request": {"subtype": subtype, **fields}})
        return request_id

    def answer_to(self, request_id):
        """What a success holds, the text of an error, or None if there is no answer yet."""
        responses = (each["response"] for each in self.of_type("control_response"))
        found = [each for each in responses if each["request_id"] == request_id]
        assert len(found) <= 1
        return found[0]["response" if found[0]["subtype"] == "success" else "error"] if found else None

    def ask(self, subtype, **fields):
        return self.answer_to(self.request(subtype, **fields))

    def respond(self, **response):
        """To the run's latest request."""
        request_id = self.of_type("control_request")[-1]["request_id"]
        self.send(
            {"type": "control_response", "response": {"subtype": "success", "request_id": request_id, **response}}
        )

    @property
    def waiting(self):
        """The prompts that the engine has."""
        return [prompt.text for prompt in self.engine.state.waiting]


class Exchange:
    """One request to a host, and what has come back so far."""

    def __init__(self, connection):
        self._connection, self._received = connection, b""

    @property
    def said(self):
        with contextlib.suppress(BlockingIOError):
            while data := self._connection.recv(1 << 16, socket.MSG_DONTWAIT):
                self._received += data
        return {kind: value for line in self._received.splitlines() for kind, value in json.loads(line).items()}

    @property
    def reply(self):
        assert "error" not in self.said
        return self.said.get("reply")

    @property
    def error(self):
        return "{kind}: {message}".format(**self.said["error"])


class Hosted:
    """A lasting session's host, and its clients."""

    def __init__(self, stepper, entry, cleanup):
        self.engine, self.entry = Engine(stepper, Call(parse([]))), entry
        self._stepper, self._cleanup = stepper, cleanup
        lock = try_lock(entry.path("lock"), os.O_RDWR | os.O_CREAT)
        cleanup.callback(os.close, lock)
        stepper.start(Host(entry, self.engine.spawn, lock).to_the_end)

    def do(self, what, **fields):
        request = {"do": what, "protocol": PROTOCOL, "progress": False, "wait": True, "deny": False, **fields}
        connection = self._cleanup.enter_context(socket.socket(socket.AF_UNIX))
        connection.connect(self.entry.live()["socket"])
        connection.sendall(json.dumps(request).encode() + b"\n")
        self._stepper.settle()
        return Exchange(connection)

    def prompt(self, text, queue=False, **fields):
        return self.do("prompt", text=text, images=[], queue=queue, **fields)

    def select(self, number, request_id):
        return self.do("select", number=number, text="", requestId=request_id)

    @property
    def has_closed(self):
        return self._stepper.has_ended

    @property
    def queue(self):
        """Each prompt's text and state, as they are on disk."""
        return [(each["text"], each["state"]) for each in PromptQueue(self.entry).listing()]

    def id_of(self, text):
        return next(each["id"] for each in PromptQueue(self.entry).listing() if each["text"] == text)

    @property
    def waiting(self):
        """The prompts that the engine has."""
        return [prompt.text for prompt in self.engine.state.waiting]

    @property
    def events(self):
        with open(self.entry.journal) as journal:
            return list(map(json.loads, journal))
