"""Tables that instruments' own programs write."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from gravimeter.core.origin import Origin
from gravimeter.parsing import units


class Vendor(NamedTuple):
    """What a format says beyond its headers. Its times are UTC."""

    name: str
    unit: str
    terms: Mapping[str, int]
    """The column of each correction."""
    subtract: bool = False
    """Whether they are yet to be subtracted, rather than added already."""
    verdict: int | None = None
    origin: Origin = Origin()


def included_terms(vendor: Vendor, drops: Any, extras: Mapping[int, Any]) -> dict[str, Any]:
    """Apply the vendor's own columns to the drops. Return what each correction added."""
    if vendor.verdict is not None:
        drops["vendor"] = np.nan_to_num(extras[vendor.verdict], nan=-1).clip(-1, 1)
    factor = units.IN_UGAL[vendor.unit] * (-1 if vendor.subtract else 1)
    terms = {name: factor * extras[place] for name, place in vendor.terms.items()}
    terms = {name: term for name, term in terms.items() if np.nan_to_num(term).any()}
    if vendor.subtract:  # a shot that lacks a term which others have becomes invalid
        drops["gravity"] += sum(terms.values())
    return terms
