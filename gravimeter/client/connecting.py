"""Connect a socket to a service, and decode what it sends."""

import contextlib
from pathlib import Path
from typing import TypeVar

import msgspec
import zmq

from gravimeter.errors import ServiceError, SettingsError
from gravimeter.protocol import keys
from gravimeter.protocol.endpoints import Socket
from gravimeter.protocol.messages import VERSION, GroupDrops, Message, Page, Refusal

Kind = TypeVar("Kind", bound=Message | Page | GroupDrops)


class Refused(ServiceError):
    """The service heard the request, and cannot serve it."""


def connect(socket: Socket, endpoint: str, key_folder: str | Path | None) -> None:
    """If it fails, the socket's context is closed."""
    try:
        if key_folder:
            keys.secure_client(socket, Path(key_folder))
        socket.connect(endpoint)
    except (zmq.ZMQError, SettingsError) as error:
        socket.context.destroy(0)
        raise SettingsError(f"cannot connect to {endpoint}: {error}") from None


def decode(body: bytes, kind: type[Kind], endpoint: str) -> Kind:
    try:
        message = msgspec.json.decode(body, type=kind)
    except msgspec.MsgspecError as error:
        with contextlib.suppress(msgspec.MsgspecError):
            refusal = msgspec.json.decode(body, type=Refusal)
            raise Refused(f"{endpoint} answers: {refusal.error}") from None
        raise ServiceError(
            f"{endpoint} does not speak version {VERSION} of the protocol: {error}"
        ) from None
    if message.version != VERSION:
        raise ServiceError(
            f"{endpoint} speaks version {message.version} of the protocol: upgrade gravimeter"
        )
    return message


def no_answer(endpoint: str, seconds: float) -> ServiceError:
    return ServiceError(
        f"no service answered at {endpoint} within {seconds:g} s: it is down, or needs other keys"
    )
