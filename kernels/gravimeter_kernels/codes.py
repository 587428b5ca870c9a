"""The numbers by which kernels and their callers name things. It needs neither numpy nor Numba."""

from enum import IntEnum

NONE = -1  # in place of a group's or a drop's number
LARGEST = 1e100  # beyond this a value is no reading, and its square could overflow
LARGEST_GROUP = 100_000  # drops; a group that never ends is closed here
MOVED = 500.0  # µGal; a level that changes by more, twice the largest tide, is another place
FEWEST_DROPS = 20  # the least that Wu, Teng and Wang ask of a group
# µGal. Gravity at the Earth's surface is 9.76 to 9.84 m/s²; the rest is room for gross outliers.
LEAST_GRAVITY, GREATEST_GRAVITY = 9.7e8, 9.9e8


class Code(IntEnum):
    @property
    def label(self) -> str:
        """The name that users see."""
        return self.name.lower().replace("_", "-")


class Method(Code):
    GUARDED_LOF = 0
    LOF = 1
    LOF_2D = 2
    THREE_SIGMA = 3
    SIGMA_CLIP = 4
    BOX_PLOT = 5


class Reason(Code):
    """Why a drop was rejected."""

    KEPT = 0
    INVALID = 1
    LOF = 2
    FAR = 3
    STEP = 4
    SHAKING = 5
    STUCK = 6
    SIGMA = 7
    MILD = 8
    EXTREME = 9
    QUALITY = 10


class Flag(Code):
    """Why a group needs attention, as bits."""

    EMPTY = 1 << 0
    SHORT = 1 << 1
    NO_SCATTER = 1 << 2
    MANY_REJECTED = 1 << 3
    RUN_CUT = 1 << 4
    TWO_LEVELS = 1 << 5
    NOISY = 1 << 6
    OFFSET = 1 << 7
    CONTINUATION = 1 << 8
    INCOMPLETE = 1 << 9
    UNCORRECTED = 1 << 10
    INTERPOLATED = 1 << 11
    CLOCK_JUMP = 1 << 12
    POLE_OUTDATED = 1 << 13
    RESCUED = 1 << 14


class Kind(Code):
    """What an entry in the stream of drops is."""

    DROP = 0
    REPEAT = 1  # a retransmission
    SILENCE = 2  # no drop: the open group ends here
    REPLACED = 3  # stored only: a re-measurement took its place
    NEW_RECORD = 4  # no drop: like a silence, and nothing after it repeats or continues the past
    NEW_FILE = 5  # no drop: the open group may go on, but an earlier time is no jump of the clock
