"""Ocean loading, from the amplitudes and phases of eleven waves, by the method of HARDISP."""

import functools
from collections.abc import Sequence

import numpy as np

from gravimeter.core.harmonics import Complexes, HarmonicSum, catalogue
from gravimeter_kernels.records import Floats

# In the order of a BLQ file: each wave's cycles a day, and the degrees that its phase is counted
# from, by Schwiderski's convention.
WAVES = {
    "M2": (1.932274, 0),
    "S2": (2.000000, 0),
    "N2": (1.895982, 0),
    "K2": (2.005476, 0),
    "K1": (1.002738, 90),
    "O1": (0.929536, -90),
    "P1": (0.997262, -90),
    "Q1": (0.893244, -90),
    "Mf": (0.073202, 0),
    "Mm": (0.036292, 0),
    "Ssa": (0.005476, 0),
}


class Loading(HarmonicSum):
    """The effect on g, in µGal.

    `amplitudes` are in µGal and positive upwards, and `lags` in degrees from Greenwich.
    """

    def __init__(self, amplitudes: Sequence[float], lags: Sequence[float]) -> None:
        waves, (frequencies, origins) = catalogue(), np.array(list(WAVES.values())).T
        main = np.array([waves.nearest(frequency) for frequency in frequencies])
        given = np.multiply(amplitudes, np.exp(1j * np.radians(origins - lags)))
        # The ocean's answer to a unit potential varies smoothly with frequency within a band.
        answers, admittance = given / waves.potential[main], np.zeros(len(waves.order), complex)
        for order in range(3):
            band = (waves.degree == 2) & (waves.order == order) & (waves.frequency > 0)
            known = [place for place in np.argsort(frequencies) if band[main[place]]]
            points = waves.frequency[band], waves.frequency[main[known]], answers[known]
            admittance[band] = _spline(*points) if order else np.interp(*points)
        super().__init__(-admittance * waves.potential)


loading_of = functools.lru_cache(maxsize=64)(Loading)


def _spline(at: Floats, x: Floats, y: Complexes) -> Complexes:
    """The cubic spline whose end slopes are those of parabolas; it is constant beyond its ends."""
    widths, slopes = np.diff(x), np.gradient(y, x, edge_order=2)
    chords = np.diff(y) / widths
    matrix = np.eye(len(x))
    for i in range(1, len(x) - 1):  # the second derivative is continuous at each inner point
        matrix[i, i - 1 : i + 2] = widths[i], 2 * (widths[i - 1] + widths[i]), widths[i - 1]
        slopes[i] = 3 * (widths[i] * chords[i - 1] + widths[i - 1] * chords[i])
    slopes = np.linalg.solve(matrix, slopes)
    at = at.clip(x[0], x[-1])
    piece = x[1:-1].searchsorted(at)
    u = (at - x[piece]) / widths[piece]
    bend = (1 - u) * (slopes[piece] - chords[piece]) - u * (slopes[piece + 1] - chords[piece])
    values: Complexes = y[piece] + u * widths[piece] * (chords[piece] + (1 - u) * bend)
    return values
