"""Join stdin and stdout to one channel of the bridge: `relay.py SOCKET CHANNEL [--text]`.

Each tool call waits for this, so it imports only what is built into Python, and skips Python's own clean-up. With
`--text` the answer is not passed on as JSON: it has a text to print, and says whether the hook blocks.
"""

import _socket
import _thread
import posix
import sys


def send(bridge: _socket.socket) -> None:
    while data := posix.read(0, 65536):
        bridge.sendall(data)
    bridge.shutdown(_socket.SHUT_WR)


def print_text(bridge: _socket.socket) -> int:
    import json

    answer = json.loads(b"".join(iter(lambda: bridge.recv(65536), b"")))
    (sys.stderr if answer["blocks"] else sys.stdout).buffer.write(answer["text"].encode(errors="replace"))
    return 2 if answer["blocks"] else 0


def main(path: str, channel: str, *options: str) -> int:
    bridge = _socket.socket(_socket.AF_UNIX)
    bridge.connect(path)
    bridge.sendall(channel.encode() + b"\n")
    _thread.start_new_thread(send, (bridge,))
    if "--text" in options:
        return print_text(bridge)
    answered = False
    while data := bridge.recv(65536):
        answered = True
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    return int(not answered)  # silence must not pass for a hook's "go on"


if __name__ == "__main__":
    code = main(*sys.argv[1:])
    sys.stdout.flush()
    sys.stderr.flush()
    posix._exit(code)
