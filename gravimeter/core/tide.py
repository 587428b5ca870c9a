"""The solid Earth tide at a station, with the factors of a model or with its own wave groups."""

import functools
import math
from collections.abc import Sequence

import erfa
import numpy as np
from numpy.polynomial import Legendre

from gravimeter.core.harmonics import Complexes, HarmonicSum, catalogue
from gravimeter.core.wave_groups import STANDARD_GROUPS, WaveGroup
from gravimeter_kernels.records import Floats

CATALOGUE_RADIUS = 6378136.3  # m
UGAL = 1e8  # per m/s²


class Tide(HarmonicSum):
    """The effect on g, in µGal, in the zero-tide system. Waves in no group take the standard."""

    def __init__(
        self, latitude: float, longitude: float, height: float, groups: Sequence[WaveGroup] = ()
    ) -> None:
        waves, north = catalogue(), math.radians(latitude)
        outward, _, up = erfa.gd2gc(erfa.WGS84, 0.0, north, height)
        geocentric, radius = math.atan2(up, outward), math.hypot(outward, up)
        gravity = np.zeros((5, 5))  # by degree and order
        for degree in 2, 3, 4:
            for order in range(degree + 1):
                gravity[degree, order] = _unit_gravity(degree, order, north, geocentric, radius)
        rigid = gravity[waves.degree, waves.order] * waves.potential
        body = _body_factors(math.sin(geocentric))
        factors = _factors([*STANDARD_GROUPS, *groups], body, np.abs(rigid))
        super().__init__(rigid * factors * np.exp(1j * waves.order * math.radians(longitude)))


tide_at = functools.lru_cache(maxsize=64)(Tide)


def _unit_gravity(degree: int, order: int, north: float, geocentric: float, radius: float) -> float:
    """Minus the gradient of a unit potential along the ellipsoid's normal, in µGal."""
    sine, cosine = math.sin(geocentric), math.cos(geocentric)
    polynomial, derivative = _legendre(degree, order)
    harmonic = cosine**order * polynomial(sine)
    northward = cosine ** (order + 1) * derivative(sine)
    if order:
        northward -= order * sine * cosine ** (order - 1) * polynomial(sine)
    tilt = north - geocentric
    along_normal = degree * harmonic * math.cos(tilt) + northward * math.sin(tilt)
    return float(-UGAL * (radius / CATALOGUE_RADIUS) ** degree / radius * along_normal)


@functools.cache
def _legendre(degree: int, order: int) -> tuple[Legendre, Legendre]:
    """The fully normalised Legendre function without its power of the cosine, and its slope."""
    ratio = math.factorial(degree - order) / math.factorial(degree + order)
    norm = math.sqrt((2 if order else 1) * (2 * degree + 1) * ratio)
    polynomial = norm * Legendre.basis(degree).deriv(order)
    return polynomial, polynomial.deriv()


def _body_factors(u: float) -> Floats:
    """Of the Wahr-Dehant-Zschau Earth, as ETERNA has them. u is the geocentric latitude's sine."""
    waves = catalogue()
    speed = 15 * waves.frequency  # degrees an hour
    zonal = math.copysign(max(abs(3 * u**2 - 1), 0.1), 3 * u**2 - 1)
    resonance = (speed - 13.943036) / (15.073729 - speed)  # of the fluid core
    second = np.choose(
        waves.order.clip(max=2),
        [
            1.1576 + (0.00483 - 0.000537 * (35 * u**4 - 30 * u**2 + 3)) / zonal,
            1.1542 - 0.00110 * (7 * u**2 - 3) - 0.000625 * resonance,
            1.1600 - 0.000866 * (7 * u**2 - 1),
        ],
    )
    factors: Floats = np.choose(waves.degree - 2, [second, 1.0728, 1.0363])
    return factors


def _factors(groups: Sequence[WaveGroup], body: Floats, sizes: Floats) -> Complexes:
    """A group's factor is that of its largest wave. The model gives the others' in proportion."""
    frequency, factors = catalogue().frequency, body.astype(complex)
    for group in groups:
        members = np.flatnonzero(group.holds(frequency))
        if len(members):
            scale = group.factor / body[members[sizes[members].argmax()]]
            factors[members] = body[members] * scale * np.exp(1j * math.radians(group.lead))
    factors[frequency == 0] = 1  # the zero-tide system leaves the permanent deformation in g
    return factors
