"""The $ACK and $GRP frames with which the service answers the instrument."""

import binascii
import math
from collections.abc import Callable, Iterable, Sequence

from gravimeter.core.results import Group
from gravimeter.store.reading import StoreReader
from gravimeter.store.rows import Entry
from gravimeter_kernels.codes import NONE
from gravimeter_kernels.records import REMEMBERED_DROPS, Drop

LETTERS = {"kept": "K", "rejected": "R"}  # any other verdict is P
PENDING = "P"
_EMPTY = None, NONE

Key = tuple[int | None, int | None, float | None, float | None]  # group, number, time, gravity


def frame(*fields: object) -> bytes:
    """A field that is None, or a number that the instrument has not given, stays empty."""
    body = ",".join(["" if field in _EMPTY else str(field) for field in fields]).encode()
    return b"$%s*%04X\r\n" % (body, binascii.crc_hqx(body, 0xFFFF))


def key_of(drop: Drop) -> Key:
    return (
        None if drop.group == NONE else drop.group,
        None if drop.drop == NONE else drop.drop,
        None if math.isnan(drop.time) else drop.time,
        None if math.isnan(drop.gravity) else drop.gravity,
    )


class Replies:
    """Each letter is stored with its drop, so that a retransmission gets it after a restart too."""

    def __init__(self, send: Callable[[bytes], None], store: StoreReader) -> None:
        self._send = send
        self._letters: dict[Key, str] = {
            tuple(key): letter for *key, letter in store.answers(2 * REMEMBERED_DROPS)
        }

    def letter(self, drop: Drop, verdict: str | None) -> str:
        """Without a verdict, it is not known whether the drop is a retransmission."""
        key = key_of(drop)
        original = self._letters.pop(key, PENDING)
        letter = original if verdict in (None, "repeat") else LETTERS.get(verdict or "", PENDING)
        self._letters[key] = letter
        if len(self._letters) > 2 * REMEMBERED_DROPS:
            del self._letters[next(iter(self._letters))]
        return letter

    def acknowledge(self, entries: Sequence[Entry]) -> None:
        """Only once they are on the disk."""
        for entry in entries:
            if entry.answers:
                drops = entry.drops
                rows = zip(
                    drops["group"].tolist(), drops["drop"].tolist(), entry.answers, strict=True
                )
                self._send(b"".join([frame("ACK", *row) for row in rows]))

    def conclude(self, groups: Iterable[Group], reached: bool) -> None:
        for group in groups:
            numbers = (None if x is None else f"{x:.3f}" for x in (group.mean, group.uncertainty))
            self._send(frame("GRP", group.group, group.n_kept, group.n, *numbers, int(reached)))
