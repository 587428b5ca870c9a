"""The records that pass between kernels and their callers. It needs no Numba.

Times are Unix seconds. An absent time or pressure is NaN, an absent number NONE, an absent size 0.
"""

import numpy as np

REMEMBERED_DROPS = 1024  # a retransmission is known if its original is this recent
REMEMBERED_GROUPS = 12
SENT = ("group", "drop", "size", "time", "gravity", "pressure")  # the instrument's own fields

DROP = np.dtype(
    [
        ("group", "i8"),
        ("drop", "i4"),
        ("size", "i4"),
        ("time", "f8"),
        ("gravity", "f8"),
        ("pressure", "f8"),
        ("zoned", "?"),  # whether the time is known to be UTC
        ("kind", "u1"),
        ("vendor", "i1"),  # the file's own verdict: 1 rejected, 0 kept
        ("row", "i8"),  # its place in the store
        ("tide", "f8"),  # corrections to add; NaN where their input is missing
        ("baro", "f8"),
    ],
    align=True,
)
GROUP = np.dtype(
    [(name, "i8") for name in ("seq", "group", "n", "n_kept", "missing", "flags", "last_row")]
    + [(name, "f8") for name in ("start", "end", "mean", "scatter", "precision", "uncertainty")]
    + [("setup", "i8")]  # which settings it was reduced under
)
REJECTED = np.dtype(
    [("drop", "i8"), ("gravity", "f8"), ("corrected", "f8"), ("lof", "f8"), ("reason", "i8")]
)
# How far the grouping has come. The open group is `tape[start:stop]`.
CURSOR = np.dtype(
    [(name, "i8") for name in ("start", "stop", "highest", "flags", "seen", "missed", "repeated")]
    + [("latest", "f8")]  # no remembered drop is later
)
