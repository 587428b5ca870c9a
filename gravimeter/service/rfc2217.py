"""A terminal server's port over Telnet, with the settings of RFC 2217.

pyserial's own client loses the last bytes when the server disconnects, cannot notice a server that
lost power, and blocks in writing.
"""

import re

from serial import rfc2217 as codes
from serial.rfc2217 import COM_PORT_OPTION, DO, DONT, IAC, SB, SE, WILL, WONT

from gravimeter.service.ports import TcpPort
from gravimeter.settings import Service

WANTED = [
    *(verb + option for option in (codes.BINARY, codes.SGA) for verb in (WILL, DO)),
    WILL + COM_PORT_OPTION,
]
AGREEMENT, REFUSAL = {DO: WILL, WILL: DO}, {DO: WONT, WILL: DONT}
ANSWER = 100  # RFC 2217: the server answers a setting with its code plus this
LONGEST_COMMAND = 1024  # bytes

# RFC 854: IAC (FF) begins a negotiation (FB to FE and an option), a subnegotiation (FA up to
# IAC F0), or a command of one byte. A second IAC stands for the byte FF itself.
_COMMAND = re.compile(
    rb"\xff(?:[\xfb-\xfe].|\xfa(?:[^\xff]|\xff[^\xf0])*+\xff\xf0|[^\xfa-\xfe]|(?P<unended>.*))",
    re.DOTALL,
)


class Rfc2217Port(TcpPort):
    def __init__(self, address: tuple[str, int], settings: Service) -> None:
        super().__init__(address)
        bits, parity, stops = tuple(settings.framing)
        self._line = {
            codes.SET_BAUDRATE: settings.baud.to_bytes(4),
            codes.SET_DATASIZE: bytes([int(bits)]),
            codes.SET_PARITY: bytes([codes.RFC2217_PARITY_MAP[parity]]),
            codes.SET_STOPSIZE: bytes([codes.RFC2217_STOPBIT_MAP[int(stops)]]),
        }
        self._controls = [
            codes.SET_CONTROL_USE_NO_FLOW_CONTROL,
            codes.SET_CONTROL_DTR_OFF if settings.dtr is False else codes.SET_CONTROL_DTR_ON,
            codes.SET_CONTROL_RTS_OFF if settings.rts is False else codes.SET_CONTROL_RTS_ON,
        ]
        self._unended = b""
        self._said = set(WANTED)  # each is said once, so that no negotiation goes on for ever
        self._is_set_up = False
        super().send(b"".join(IAC + request for request in WANTED))

    def read(self, seconds: float) -> bytes:
        chunk, self._unended = self._unended + super().read(seconds), b""
        return _COMMAND.sub(self._obey, chunk)

    def send(self, data: bytes) -> bool:
        return super().send(_escaped(data))

    def _obey(self, command: re.Match[bytes]) -> bytes:
        """Act on a Telnet command, and return the data that it stands for."""
        verb, rest = command[0][1:2], command[0][2:]
        if command["unended"] is not None:
            if len(rest) > LONGEST_COMMAND:
                raise ConnectionError("the other end does not speak RFC 2217: try socket://")
            self._unended = command[0]
        elif verb in AGREEMENT:
            self._negotiate(verb, rest)
        elif verb == SB and rest.startswith(COM_PORT_OPTION):
            self._check(rest[1:-2].replace(2 * IAC, IAC))
        return IAC if verb == IAC else b""

    def _negotiate(self, verb: bytes, option: bytes) -> None:
        is_wanted = option in (codes.BINARY, codes.SGA, COM_PORT_OPTION)
        answer = (AGREEMENT if is_wanted else REFUSAL)[verb] + option
        if answer not in self._said:
            self._said.add(answer)
            super().send(IAC + answer)
        if option == COM_PORT_OPTION and not self._is_set_up:
            self._is_set_up = True
            settings = [code + value for code, value in self._line.items()]
            for setting in settings + [codes.SET_CONTROL + each for each in self._controls]:
                super().send(IAC + SB + COM_PORT_OPTION + _escaped(setting) + IAC + SE)

    def _check(self, answer: bytes) -> None:
        for code, value in self._line.items():
            prefix = bytes([ord(code) + ANSWER])
            if answer.startswith(prefix) and not answer.startswith(prefix + value):
                raise ConnectionError("the terminal server does not accept --baud or --framing")


def _escaped(data: bytes) -> bytes:
    return data.replace(IAC, 2 * IAC)
