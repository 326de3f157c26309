"""Refuse the network and subprocesses. A guard against accidents, not against hostile code."""

import os
import platform
import socket
import sys
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any, NoReturn

from simlab.live.virtual import cpython

_LOOK_UPS = ("getaddrinfo", "gethostbyname", "gethostbyaddr", "getnameinfo")
_SENDS = ("connect", "sendto", "sendmsg")
# Each event, with the position of the argument that names the program.
_SPAWNS = {
    "subprocess.Popen": 0,
    "os.system": 0,
    "os.exec": 0,
    "os.posix_spawn": 0,
    "os.spawn": 1,
    "os.startfile": 0,
}

refusals: list[str] = []


class BlockedError(PermissionError):
    """An OSError, so that code with a fallback for having no network takes it."""


def install_sandbox(allow_hosts: list[str], allow_subprocess: bool) -> None:
    platform.platform()  # The SDKs ask for this. It runs `uname -p` once and remembers.
    checks = _Network(allow_hosts).guard()
    if not allow_subprocess:
        checks |= _guard_subprocesses()

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event in checks:
            checks[event](arguments)

    sys.addaudithook(audit)


_Checks = dict[str, Callable[[tuple[Any, ...]], None]]


class _Network:
    def __init__(self, allow_hosts: list[str]) -> None:
        self._patterns = [host.lower() for host in allow_hosts]
        self._resolved: set[str] = set()  # The addresses of allowed names.

    def guard(self) -> _Checks:
        self._remember_resolved_addresses()
        for name in ("connect", "connect_ex", "sendto"):
            self._check_before_resolving(name)
        checks: _Checks = {}
        for name in _LOOK_UPS:
            checks[f"socket.{name}"] = lambda arguments: self._check("a look-up of", arguments[0])
        for name in _SENDS:
            checks[f"socket.{name}"] = lambda arguments: self._check_send(arguments[1])
        return checks

    def _check_send(self, address: Any) -> None:
        self._check("a connection to", address)

    def _check(self, action: str, address: Any) -> None:
        target = address[0] if isinstance(address, tuple) and address else address
        if target is None:  # A socket that is already connected, or a look-up of no name.
            return
        host = os.fsdecode(target) if isinstance(target, bytes) else str(target)
        name = host.lower().removesuffix(".")
        if name not in self._resolved and not any(fnmatchcase(name, p) for p in self._patterns):
            _refuse(f"{action} {host}", f'allow_hosts: ["{host}"]')

    def _remember_resolved_addresses(self) -> None:
        real_getaddrinfo, real_gethostbyname = socket.getaddrinfo, socket.gethostbyname

        def getaddrinfo(host: Any, *args: Any, **kwargs: Any) -> Any:
            found = real_getaddrinfo(host, *args, **kwargs)
            if host is not None:
                self._resolved.update(str(entry[4][0]) for entry in found)
            return found

        def gethostbyname(host: str) -> str:
            address = real_gethostbyname(host)
            self._resolved.add(address)
            return address

        vars(socket).update(getaddrinfo=getaddrinfo, gethostbyname=gethostbyname)

    def _check_before_resolving(self, name: str) -> None:
        """Given a host name, these methods look it up before they raise their audit event."""
        real = getattr(socket.socket, name)

        def method(sock: socket.socket, *args: Any) -> Any:
            if args:
                self._check_send(args[-1])
            return real(sock, *args)

        setattr(socket.socket, name, method)


def _guard_subprocesses() -> _Checks:
    def refusing_argument(position: int) -> Callable[[tuple[Any, ...]], None]:
        return lambda arguments: _refuse_program(arguments[position])

    cpython.guard_fork_exec(_refuse_program)
    checks = {event: refusing_argument(position) for event, position in _SPAWNS.items()}
    for event in ("os.fork", "os.forkpty"):
        checks[event] = lambda arguments: _refuse("a fork", "allow_subprocess: true")
    return checks


def _refuse_program(command: object) -> NoReturn:
    program = command[0] if isinstance(command, list | tuple) and command else command
    name = os.fsdecode(program) if isinstance(program, bytes | os.PathLike) else str(program)
    _refuse(f"a subprocess ({name})", "allow_subprocess: true")


def _refuse(what: str, setting: str) -> NoReturn:
    message = (
        f"simlab blocked {what}. The scenario's policy can allow it with `sandbox: {{{setting}}}`."
    )
    refusals.append(message)
    raise BlockedError(message)
