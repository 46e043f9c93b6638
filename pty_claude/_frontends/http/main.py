"""The command line of `serve`. It needs no extra until it has something to serve."""

import argparse
import ipaddress
import socket
import sys

from pty_claude._errors import UsageError
from pty_claude._sessions.store import token


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("pty-claude serve", description="Serve sessions over HTTP.", allow_abbrev=False)
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="the address to listen on (default %(default)s)")
    add("--port", type=int, default=7842, help="0 takes a free one (default %(default)s)")
    add("--max-sessions", type=int, default=16, metavar="N", help="the most live sessions (default %(default)s)")
    add("--allow-host", action="append", default=[], metavar="NAME", help="another name that clients may call us by")
    options = parser.parse_args(words)
    if not 0 <= options.port <= 65535:
        parser.error("--port must be from 0 to 65535")
    if options.max_sessions < 1:
        parser.error("--max-sessions must be at least 1")
    for name in options.allow_host:
        if not name or "/" in name or name.count(":") == 1:
            parser.error(f"--allow-host takes a name with no scheme and no port, not {name!r}")
    return options


def _listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise UsageError(f"cannot listen on port {port} of {host!r}: {error}") from None


def main(argv: list[str]) -> int:
    options = _parse(argv[1:])
    try:
        from pty_claude._frontends.http import app
    except ModuleNotFoundError as error:
        advice = 'In pty-claude\'s source folder, run: pip install ".[http]"'
        raise UsageError(f"serve needs the http extra ({error}). {advice}") from None
    token.generate()
    served = app.create(token.read(), [options.host, *options.allow_host], options.max_sessions)
    listener = _listen(options.host, options.port)
    host, port = listener.getsockname()[:2]
    if not ipaddress.ip_address(host).is_loopback:
        risk = "Whoever sees the traffic gets the token, and can run commands as you."
        print(f"pty-claude: warning: {host} is beyond loopback and there is no TLS. {risk}", file=sys.stderr)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    app.run(served, listener, f"Listening on {url} with the token in {token.source()}")
    return 0
