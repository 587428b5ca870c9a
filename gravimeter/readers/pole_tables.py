"""Read the IERS tables of the pole: finals2000A, and the series EOP C04."""

import functools
import gzip
import io
import re
import zlib

import numpy as np

from gravimeter.core.corrections.kinds import date
from gravimeter.core.corrections.tables import PoleTable
from gravimeter.errors import InputError
from gravimeter.readers.stream import GZIP

LARGEST = 20_000_000  # bytes; the tables have about 5 MB
UNIX_EPOCH = 40587  # as a Modified Julian Date
LONGEST_STEP = 5  # days; the tables have a row for each day, and old ones for every fifth
FARTHEST_POLE = 1.0  # arcseconds; it has never been beyond 0.7

# Each finds the MJD, a P for a prediction, x and y. The number after them shows that y is whole.
_NUMBER = rb"(-?\d*\.\d+)"
_FINALS = re.compile(
    rb"(\d{5})\.00[ \t]+(?:I|(P))[ \t]+%s[ \t]+\S+[ \t]+%s[ \t]+\S" % (_NUMBER, _NUMBER)
)
_C04 = re.compile(
    rb"(?m)^ *\d{4}(?: +\d\d?){2,3} +(\d{5})(?:\.00)?() +%s +%s +\S" % (_NUMBER, _NUMBER)
)


def _rows(data: bytes) -> list[tuple[bytes, bytes, bytes, bytes]]:
    if data.startswith(GZIP):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(LARGEST)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"the gzip data is damaged: {error}") from None
    rows = _FINALS.findall(data) or _C04.findall(data)
    if len(rows) < 2:
        raise InputError("it is no IERS table of the pole: give finals2000A.all, as published")
    return rows


def shortened(data: bytes) -> bytes:
    """What a store keeps of a table: a twentieth of its size, which `read` takes as well."""
    lines = (b"%s.00 %s %s - %s -\n" % (day, mark or b"I", x, y) for day, mark, x, y in _rows(data))
    return gzip.compress(b"".join(lines), compresslevel=1, mtime=0)


@functools.lru_cache(maxsize=4)
def read(data: bytes) -> PoleTable:
    days, marks, *pole = zip(*_rows(data), strict=True)
    times = (np.array(days, float) - UNIX_EPOCH) * 86400
    x, y = np.array(pole, float)
    steps = np.diff(times)
    wrong = (steps <= 0) | (steps > LONGEST_STEP * 86400) | (np.hypot(x, y)[1:] > FARTHEST_POLE)
    if wrong.any():
        raise InputError(f"the table is damaged after {date(times[wrong.argmax()])}")
    predicted = marks.index(b"P") if b"P" in marks else len(marks)
    return PoleTable(times, x, y, float(times[predicted - 1] if predicted else times[0] - 86400))
