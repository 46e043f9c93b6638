"""Join stdin and stdout to one channel of the bridge: `relay.py SOCKET CHANNEL`.

Claude Code runs this for each hook call, so it imports only what is built into Python.
"""

import _socket
import _thread
import os
import sys


def send(bridge: _socket.socket) -> None:
    while data := os.read(0, 65536):
        bridge.sendall(data)
    bridge.shutdown(_socket.SHUT_WR)


def main(path: str, channel: str) -> int:
    bridge = _socket.socket(_socket.AF_UNIX)
    bridge.connect(path)
    bridge.sendall(channel.encode() + b"\n")
    _thread.start_new_thread(send, (bridge,))
    answered = False
    while data := bridge.recv(65536):
        answered = True
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    return int(not answered)  # silence must not pass for a hook's "go on"


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
