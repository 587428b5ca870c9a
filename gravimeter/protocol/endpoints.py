"""ZMQ endpoints, and the socket options that every connection needs."""

import ipaddress
import re
from typing import NamedTuple, TypeAlias

import zmq

from gravimeter.errors import SettingsError, quoted

Socket: TypeAlias = "zmq.Socket[bytes]"
Context: TypeAlias = "zmq.Context[Socket]"

KEEPALIVE = 30, 10, 3  # s idle, s between probes, probes: a dead peer is noticed in a minute


class Endpoint(NamedTuple):
    live: str
    history: str
    is_local: bool


def parse(endpoint: str) -> Endpoint:
    endpoint = str(endpoint)
    if re.fullmatch(r"ipc://.+", endpoint):
        return Endpoint(endpoint, f"{endpoint}.history", True)
    match = re.fullmatch(r"tcp://([\w.*-]+|\[[\w:.%]+\]):(\d{1,5})", endpoint, re.ASCII)
    if not match or not 0 < int(match[2]) <= 65535:
        raise SettingsError(
            f"{quoted(endpoint)} is no endpoint: write tcp://HOST:PORT or ipc://PATH"
        )
    host = "127.0.0.1" if match[1] == "localhost" else match[1]
    try:
        is_local = ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        is_local = False
    return Endpoint(f"tcp://{host}:{match[2]}", f"tcp://{host}:{int(match[2]) + 1}", is_local)


def new_socket(context: Context, kind: int, endpoint: str) -> Socket:
    socket = context.socket(kind)
    socket.linger, socket.ipv6 = 0, endpoint.startswith("tcp://[")
    # Not ZMQ's heartbeats: they abort the process when a subscriber's queue is full.
    socket.tcp_keepalive = 1
    socket.tcp_keepalive_idle, socket.tcp_keepalive_intvl, socket.tcp_keepalive_cnt = KEEPALIVE
    return socket
