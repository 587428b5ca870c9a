"""CURVE keys, and the folders that hold them.

The service's folder has `server.key_secret` and, in `allowed/`, one public key for each client.
A client's folder has its own `client.key_secret` and the public `server.key`.
"""

import contextlib
import os
import re
import shutil
from pathlib import Path

import zmq.auth
from zmq.utils import z85

from gravimeter.errors import SettingsError, quoted
from gravimeter.protocol.endpoints import Context, Socket

ALLOWED = "allowed"
TO_HAND_OUT = "clients"


def make(folder: Path, clients: list[str]) -> list[Path]:
    """Make the keys that are missing, and never replace one. Return the clients' folders."""
    for name in clients:
        if not re.fullmatch(r"\w[\w.-]{0,63}", name):
            raise SettingsError(
                f"a client cannot be named {quoted(name)}: use letters, digits, - and _"
            )
        if (folder / ALLOWED / f"{name}.key").exists() or (folder / TO_HAND_OUT / name).exists():
            raise SettingsError(f"the client {name} has a key in {folder} already")
    usual = os.umask(0o077)
    try:
        (folder / ALLOWED).mkdir(parents=True, exist_ok=True)
        if not (folder / "server.key_secret").exists():
            zmq.auth.create_certificates(folder, "server")
        for name in dict.fromkeys(clients):
            own = folder / TO_HAND_OUT / name
            own.mkdir(parents=True)
            public, _ = zmq.auth.create_certificates(own, "client")
            Path(public).rename(folder / ALLOWED / f"{name}.key")
            shutil.copy(folder / "server.key", own)
    finally:
        os.umask(usual)
    return [folder / TO_HAND_OUT / name for name in clients]


def secure_server(socket: Socket, folder: Path) -> None:
    socket.curve_publickey, socket.curve_secretkey = _load(folder / "server.key_secret")
    socket.curve_server = True


def secure_client(socket: Socket, folder: Path) -> None:
    socket.curve_publickey, socket.curve_secretkey = _load(folder / "client.key_secret")
    socket.curve_serverkey = _load(folder / "server.key")[0]


def allowed(folder: Path) -> set[bytes]:
    """The public keys of the clients that a service's folder lists."""
    _load(folder / "server.key_secret")
    found = {_load(path)[0] for path in (folder / ALLOWED).glob("*.key")}
    if not found:
        raise SettingsError(f"{folder / ALLOWED} lists no client: add one with `gravimeter keys`")
    return found


class Gate:
    """Admits the listed clients to a context's sockets. Make it before they are bound.

    It answers ZMQ's authentication requests (rfc.zeromq.org/spec/27). pyzmq's own authenticator
    needs an event loop that Windows does not have by default.
    """

    def __init__(self, context: Context, folder: Path) -> None:
        self._allowed = allowed(folder)
        self._socket = context.socket(zmq.REP)
        self._socket.linger = 0
        self._socket.bind("inproc://zeromq.zap.01")

    def serve(self) -> None:
        """Until the context ends."""
        with self._socket as socket, contextlib.suppress(zmq.ContextTerminated):
            while True:
                version, request, _, _, _, mechanism, *credentials = socket.recv_multipart()
                is_listed = mechanism == b"CURVE" and z85.encode(credentials[0]) in self._allowed
                code = b"200" if is_listed else b"400"
                socket.send_multipart([version, request, code, b"", b"", b""])


def _load(path: Path) -> tuple[bytes, bytes]:
    try:
        public, secret = zmq.auth.load_certificate(path)
        if len(public) != 40 or (path.suffix == ".key_secret" and len(secret or b"") != 40):
            raise ValueError("it is damaged")
    except (OSError, ValueError) as error:
        raise SettingsError(
            f"cannot read the key {path}: {error}. `gravimeter keys` makes keys"
        ) from None
    return public, secret or b""
