"""Tell whether the other end of a connection is a process that our child has started. In doubt, it is.

On Linux we adopt our child's orphans, so nothing that it starts can leave our descendants.
"""

import contextlib
import os
import socket
import struct
import sys

import psutil

from pty_claude._system.processes import orphans
from pty_claude._system.terminal.child import MARK

_SOL_LOCAL, _LOCAL_PEERPID = 0, 2  # a Mac's


def peer_of(connection: socket.socket) -> int:
    """The pid of whoever has connected to that Unix socket. It is 0 for a process outside our container."""
    if hasattr(socket, "SO_PEERCRED"):
        return int(struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0])
    return connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)


def _is_a_child_of_ours(process: psutil.Process) -> bool:
    """A child in our own session is the caller's, whose shell has started it before it made way for us."""
    return process.ppid() == os.getpid() and os.getsid(process.pid) != os.getsid(0)


def _possible_orphans() -> set[psutil.Process]:
    """Where orphans cannot be adopted, their shell's mark gives them away. Once that shell has gone, nothing does."""
    return set() if sys.platform == "linux" else orphans.family(None, MARK) | orphans.young_strays()


def may_be_ours(pid: int) -> bool:
    if not pid:
        return False
    try:
        process = psutil.Process(pid)
        before, line = None, [process, *process.parents()]
        while line != before:  # a parent that exits meanwhile cuts the line short
            before, line = line, [process, *process.parents()]
        return any(map(_is_a_child_of_ours, line)) or process in _possible_orphans()
    except (psutil.Error, OSError):  # it has left before we could look
        return True


def _all_ours() -> set[psutil.Process]:
    found = _possible_orphans()
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.Error, OSError):
            if _is_a_child_of_ours(child):
                found |= {child, *child.children(recursive=True)}
    return found


def _is_connected(process: psutil.Process, own_port: int, other_port: int) -> bool:
    try:
        connections = [each for each in process.net_connections("tcp") if each.status == psutil.CONN_ESTABLISHED]
    except psutil.Error:
        return False
    return any(each.laddr[1:] == (own_port,) and each.raddr[1:] == (other_port,) for each in connections)


def may_be_our_connection(server: int, client_port: int, server_port: int) -> bool:
    """Whether one of ours may be the client of that TCP connection, whose other end the process `server` has."""
    if any(_is_connected(each, client_port, server_port) for each in _all_ours()):
        return True
    try:  # afterwards, since a client that has hung up cannot be found
        return bool(server) and not _is_connected(psutil.Process(server), server_port, client_port)
    except psutil.Error:
        return True
