"""Run the application on uvicorn."""

from __future__ import annotations

import os
import signal
import socket
from types import FrameType

import uvicorn
from starlette.types import ASGIApp


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # A graceful end would wait for turns and for streams that never end. All state is in the hosts.
        os._exit(0)


def run(app: ASGIApp, listener: socket.socket, greeting: str) -> None:
    server = _Server(uvicorn.Config(app, log_level="warning", lifespan="off", ws="none", proxy_headers=False))
    for number in (signal.SIGINT, signal.SIGTERM):  # uvicorn sets them only after the greeting is out
        signal.signal(number, server.handle_exit)
    print(greeting, flush=True)
    server.run([listener])
