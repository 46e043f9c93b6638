"""A scripted Messages API on loopback. Only the model is scripted: the Claude Code that calls it is real."""

from __future__ import annotations

import contextlib
import gzip
import json
import math
import re
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from pty_claude._codec import Json

USAGE = {"input_tokens": 50, "cache_creation_input_tokens": 4, "cache_read_input_tokens": 200, "output_tokens": 12}
FIRST_THOUGHT = "Let me see what is asked."
_PATIENCE_S = 60
_MOST_PIECES = 4  # of a block, unless its reply says how long each is to be
_READING_S = 0.4  # Claude Code drops what it has not yet read of a stream that fails
_ERRORS = {401: "authentication_error", 429: "rate_limit_error"}


def thought(text: str) -> Json:
    return {"type": "thinking", "thinking": text, "signature": "c2NyaXB0ZWQ="}


def use(tool: str, /, **arguments: Any) -> Json:
    return {"type": "tool_use", "name": tool, "input": arguments}


class Reply:
    """One answer: text, `thought` and `use` blocks, any other block as the API has it, or an HTTP error `status`.

    Like a real model it takes its time, though much less of it: it is silent for `wait` seconds, streams each block in
    pieces that are `pace` apart, and ends `linger` after its last. Unless `thinks` is off or it has a thought of its
    own, it opens with one wherever the request allows that.

    It answers a request whose newest user message holds `when`. With `gate`, it stops until that is set: before its
    first byte, or after `gate_after` deltas of its own blocks. After `cut_after` of those the connection is dropped,
    and after `fails_after` an error event ends the stream. Each reply has a new id, unless `id` gives one.
    """

    def __init__(
        self,
        *blocks: str | Json,
        when: str = "",
        status: int = 200,
        stop_reason: str | None = None,
        always: bool = False,
        thinks: bool = True,
        wait: float = 0.02,
        piece: int | None = None,
        pace: float = 0.004,
        linger: float = 0.01,
        gate: threading.Event | None = None,
        gate_after: int = 0,
        cut_after: int | None = None,
        fails_after: int | None = None,
        usage: Json = USAGE,
        headers: dict[str, str] | None = None,
        id: str | None = None,
    ) -> None:
        self.blocks = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
        self.when, self.status, self.always, self.usage = when, status, always, usage
        kinds = {block["type"] for block in self.blocks}
        self.stop_reason = stop_reason or ("tool_use" if "tool_use" in kinds else "end_turn")
        self.thinks = thinks and bool(kinds) and kinds.isdisjoint(("thinking", "redacted_thinking"))
        self.wait, self.piece, self.pace, self.linger = wait, piece, pace, linger
        self.gate, self.gate_after, self.cut_after, self.fails_after = gate, gate_after, cut_after, fails_after
        self.headers, self.id = headers or {}, id


@dataclass(frozen=True)
class Request:
    """One request that the model got."""

    body: Json
    headers: dict[str, str]

    @property
    def newest(self) -> list[Json]:
        """The blocks of the newest user message."""
        content = next(m["content"] for m in reversed(self.body["messages"]) if m["role"] == "user")
        return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)

    @property
    def prompt(self) -> str:
        """The last text in the newest user message that is not one of Claude Code's own notes."""
        texts = [block["text"] for block in self.newest if block["type"] == "text"]
        notes = ("<system-reminder>", "[Image: source")
        return next((text for text in reversed(texts) if not text.startswith(notes)), "")

    @property
    def tools(self) -> list[str]:
        return [tool["name"] for tool in self.body.get("tools", ())]

    def __contains__(self, text: str) -> bool:
        return json.dumps(text)[1:-1] in json.dumps(self.body)


class Model:
    """Gives the replies of `script` in order. When none fits, `otherwise` makes one."""

    def __init__(self) -> None:
        self.script: list[Reply] = []
        self.otherwise: Callable[[Request], Reply] = lambda _: Reply("OK")
        self.requests: list[Request] = []
        self.headers: dict[str, str] = {}  # of each reply that has none of its own
        self.probes: list[Request] = []  # of one token, with which interactive mode checks an account
        self._asked = threading.Condition()
        self._servers: list[Server] = []
        self.serve_also(Server(self, Handler))
        self.url = self._servers[0].url

    def serve_also(self, server: Server) -> None:
        self._servers.append(server)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self) -> None:
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def wait_for_requests(self, count: int = 1) -> None:
        with self._asked:
            if not self._asked.wait_for(lambda: len(self.requests) >= count, _PATIENCE_S):
                raise TimeoutError(f"the model got {len(self.requests)} requests, not {count}")

    def reply_to(self, request: Request) -> Reply:
        if request.body.get("max_tokens") == 1:
            self.probes.append(request)
            return Reply("OK")
        said = json.dumps(request.newest, ensure_ascii=False)
        with self._asked:
            self.requests.append(request)
            self._asked.notify_all()
            fitting = sorted((reply for reply in self.script if reply.when in said), key=lambda reply: not reply.when)
            if fitting and not fitting[0].always:
                self.script.remove(fitting[0])
            return fitting[0] if fitting else self.otherwise(request)


def _whole_message(reply: Reply, request: Request) -> Json:
    def completed(block: Json) -> Json:
        if block["type"] != "tool_use":
            return block
        # A model calls a tool by the name that it was offered.
        name = next((name for name in request.tools if name.endswith(f"__{block['name']}")), block["name"])
        return {**block, "name": name, "id": f"toolu_{uuid.uuid4().hex}"}

    message_id = reply.id or f"msg_{uuid.uuid4().hex}"
    head = {"id": message_id, "type": "message", "role": "assistant", "model": request.body["model"]}
    may_think = request.body.get("thinking", {}).get("type") in ("enabled", "adaptive")
    content = [*([thought(FIRST_THOUGHT)] if reply.thinks and may_think else []), *map(completed, reply.blocks)]
    return {**head, "content": content, "stop_reason": reply.stop_reason, "stop_sequence": None, "usage": reply.usage}


def _block_events(block: Json, piece: int | None) -> tuple[Json, list[Json]]:
    """The block as it starts, and its deltas."""
    kind = block["type"]
    if "input" in block:
        empty, text, delta, key = {**block, "input": {}}, json.dumps(block["input"]), "input_json_delta", "partial_json"
    elif kind in ("text", "thinking"):
        empty = {**{name: type(value)() for name, value in block.items()}, "type": kind}
        text, delta, key = block[kind], f"{kind}_delta", kind
    else:
        return block, []
    piece = piece or max(_MOST_PIECES, math.ceil(len(text) / _MOST_PIECES))
    deltas = [{"type": "citations_delta", "citation": each} for each in block.get("citations", ())]
    deltas += [{"type": delta, key: text[at : at + piece]} for at in range(0, len(text), piece)]
    if "signature" in block:
        deltas.append({"type": "signature_delta", "signature": block["signature"]})
    return empty, deltas


def _stream_events(message: Json, piece: int | None) -> Iterator[tuple[str, Json]]:
    opening: Json = {**message, "content": [], "stop_reason": None, "usage": {**message["usage"], "output_tokens": 1}}
    yield "message_start", {"message": opening}
    yield "ping", {}
    for index, block in enumerate(message["content"]):
        empty, deltas = _block_events(block, piece)
        yield "content_block_start", {"index": index, "content_block": empty}
        yield from (("content_block_delta", {"index": index, "delta": each}) for each in deltas)
        yield "content_block_stop", {"index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield "message_delta", {"delta": ending, "usage": message["usage"]}
    yield "message_stop", {}


def _encoded(kind: str, fields: Json) -> bytes:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


class Server(ThreadingHTTPServer):
    """Serves a `Model` on a free port of loopback."""

    request_queue_size = 64

    def __init__(self, model: Model, handler: type[Handler]) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.model, self.url = model, f"http://127.0.0.1:{self.server_port}"


class Handler(BaseHTTPRequestHandler):
    """Answers a request to the Messages API with the model's next reply."""

    server: Server
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def handle(self) -> None:
        with contextlib.suppress(OSError, json.JSONDecodeError):  # an interrupted or killed client hangs up
            super().handle()

    def _begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def send_json(self, status: int, value: Json, headers: dict[str, str] | None = None) -> None:
        data = json.dumps(value).encode()
        self._begin(status, {"content-type": "application/json", "content-length": str(len(data)), **(headers or {})})
        self.wfile.write(data)

    def read_body(self) -> bytes:
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        return gzip.decompress(data) if self.headers.get("content-encoding") == "gzip" else data

    def do_POST(self) -> None:
        body = json.loads(self.read_body())
        path = self.path.partition("?")[0]
        if on_vertex := re.search(r"/models/(claude[^/]*):", path):
            body["model"] = on_vertex[1]
        elif path != "/v1/messages":
            return self.send_json(200 if path.endswith("/count_tokens") else 404, {"input_tokens": 10})
        request = Request(body, {name.lower(): value for name, value in self.headers.items()})
        reply = self.server.model.reply_to(request)
        time.sleep(reply.wait)
        if reply.gate and not reply.gate_after:
            reply.gate.wait(_PATIENCE_S)
        if reply.status != 200:
            kind = _ERRORS.get(reply.status, "invalid_request_error" if reply.status < 500 else "api_error")
            error = {"type": "error", "error": {"type": kind, "message": "scripted error"}}
            return self.send_json(reply.status, error, reply.headers)
        if not body.get("stream"):
            return self.send_json(200, _whole_message(reply, request), reply.headers)
        return self._stream(reply, _whole_message(reply, request))

    def _stream(self, reply: Reply, message: Json) -> None:
        # A body that falls short of its stated length is a dropped connection.
        length = {"content-length": str(1 << 30)} if reply.cut_after else {}
        headers = reply.headers or self.server.model.headers
        self._begin(200, {"content-type": "text/event-stream", **length, **headers})
        deltas, unsent, first_own = 0, b"", len(message["content"]) - len(reply.blocks)
        for kind, fields in _stream_events(message, reply.piece):
            time.sleep({"message_delta": reply.linger, "content_block_delta": reply.pace}.get(kind, 0))
            unsent += _encoded(kind, fields)
            # With no `linger` the ending goes in one piece, or print mode may quit at a finished tool call before it.
            if reply.linger or kind not in ("content_block_stop", "message_delta"):
                self.wfile.write(unsent)
                unsent = b""
            if kind != "content_block_delta" or fields["index"] < first_own:
                continue
            deltas += 1
            if reply.gate and deltas == reply.gate_after:
                reply.gate.wait(_PATIENCE_S)
            if deltas in (reply.cut_after, reply.fails_after):
                time.sleep(max(reply.linger, _READING_S))
                if reply.fails_after:
                    self.wfile.write(_encoded("error", {"error": {"type": "overloaded_error", "message": "scripted"}}))
                return
