"""A scripted Messages API on loopback. Only the model is scripted: the Claude Code that calls it is real."""

from __future__ import annotations

import contextlib
import gzip
import json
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
_PATIENCE_S = 60
_READING_S = 0.4  # Claude Code drops what it has not yet read of a stream that fails
_ERRORS = {401: "authentication_error", 429: "rate_limit_error"}


def thought(text: str) -> Json:
    return {"type": "thinking", "thinking": text, "signature": "c2NyaXB0ZWQ="}


def use(tool: str, /, **arguments: Any) -> Json:
    return {"type": "tool_use", "name": tool, "input": arguments}


class Reply:
    """One answer: text, `thought` and `use` blocks, or an HTTP error `status`.

    It waits for a request whose newest user message holds `when`. With `gate`, it stops until that is set:
    before its first byte, or after `gate_after` deltas. `linger` is the time between its last block and its end,
    which a real API has and which changes when Claude Code records the reply. `pace` is the time before each delta.
    The connection is dropped after `cut_after` deltas. Each reply has a new id, unless `id` gives one.
    """

    def __init__(
        self,
        *blocks: str | Json,
        when: str = "",
        status: int = 200,
        stop_reason: str | None = None,
        always: bool = False,
        gate: threading.Event | None = None,
        gate_after: int = 0,
        piece: int = 8192,
        linger: float = 0,
        usage: Json = USAGE,
        headers: dict[str, str] | None = None,
        cut_after: int | None = None,
        pace: float = 0,
        id: str | None = None,
    ) -> None:
        self.blocks = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
        self.when, self.status, self.always, self.usage = when, status, always, usage
        uses_a_tool = any(block["type"] == "tool_use" for block in self.blocks)
        self.stop_reason = stop_reason or ("tool_use" if uses_a_tool else "end_turn")
        self.gate, self.gate_after, self.piece, self.linger = gate, gate_after, piece, linger
        self.headers, self.cut_after, self.pace, self.id = headers or {}, cut_after, pace, id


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
    content = list(map(completed, reply.blocks))
    return {**head, "content": content, "stop_reason": reply.stop_reason, "stop_sequence": None, "usage": reply.usage}


def _stream_events(message: Json, piece: int) -> Iterator[tuple[str, Json]]:
    opening: Json = {**message, "content": [], "stop_reason": None, "usage": {**message["usage"], "output_tokens": 1}}
    yield "message_start", {"message": opening}
    for index, block in enumerate(message["content"]):
        kind = block["type"]
        if kind == "tool_use":
            empty, text = {**block, "input": {}}, json.dumps(block["input"])
            delta, key = "input_json_delta", "partial_json"
        else:
            empty, text = {**dict.fromkeys(block, ""), "type": kind}, block[kind]
            delta, key = f"{kind}_delta", kind
        yield "content_block_start", {"index": index, "content_block": empty}
        deltas = [{"type": delta, key: text[at : at + piece]} for at in range(0, len(text), piece)]
        if "signature" in block:
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        yield from (("content_block_delta", {"index": index, "delta": each}) for each in deltas)
        yield "content_block_stop", {"index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield "message_delta", {"delta": ending, "usage": {"output_tokens": message["usage"]["output_tokens"]}}
    yield "message_stop", {}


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
        deltas, unsent = 0, ""
        for kind, fields in _stream_events(message, reply.piece):
            if kind == "message_delta" and reply.linger:
                time.sleep(reply.linger)
            if kind == "content_block_delta":
                time.sleep(reply.pace)
            unsent += f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"
            # The ending goes in one piece: print mode can quit at a finished tool call, before the final usage.
            if reply.linger or kind not in ("content_block_stop", "message_delta"):
                self.wfile.write(unsent.encode())
                unsent = ""
            if kind == "content_block_delta":
                deltas += 1
                if reply.gate and deltas == reply.gate_after:
                    reply.gate.wait(_PATIENCE_S)
            if deltas == reply.cut_after:
                time.sleep(max(reply.linger, _READING_S))
                return
