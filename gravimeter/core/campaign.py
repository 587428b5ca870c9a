"""From groups to occupations, and from the occupations of one station to a combined value."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gravimeter.core import fates as fates_of
from gravimeter.core import moves, stability
from gravimeter.core.fates import Fate
from gravimeter.core.ledger import Entries
from gravimeter.core.moves import Placement
from gravimeter.core.occupations import Assessed, assess, distinct, shared
from gravimeter.core.results import Campaign, Combined, Occupation, Term, Trend, moment
from gravimeter.core.setup import Setup
from gravimeter.settings import Result
from gravimeter_kernels.records import Codes, Floats

YEAR = 365.25 * 86400  # s
SHORTEST_TREND = 0.75 / 365  # years; occupations of one day show only how set-ups differ

T = TypeVar("T")


class Survey(NamedTuple):
    campaign: Campaign
    occupations: list[Occupation]
    stations: list[Combined]
    """One for each station and height that has several occupations."""
    fates: Codes
    """Of each group."""


def survey(
    entries: Entries, placement: Placement, setups: Sequence[Setup], settings: Result
) -> Survey:
    excluded = fates_of.named(entries.groups, settings.exclude)
    fates, assessed = np.empty(len(excluded), np.uint8), []
    edges = np.flatnonzero(np.diff(placement.occupation, prepend=0, append=0)).tolist()
    for part in itertools.starmap(slice, itertools.pairwise(edges)):
        own, placed = entries.of(part), placement.of(part)
        fates[part] = fates_of.decide(own.groups, setups, excluded[part], placed.astray)
        assessed.append(assess(own, placed, fates[part], setups, settings))
    left_out = tuple(group for each in assessed for group in each.result.left_out)
    if (fates != Fate.EXCLUDED).any():
        assessed = [each for each in assessed if each.result.n_groups]
    assessed.sort(key=lambda each: each.result.number)

    occupations, sites = [each.result for each in assessed], _sites(assessed)
    fields = _totals(occupations)
    fields["left_out"] = left_out
    if len(sites) == 1:
        fields |= _value(sites[0])
    elif not sites:
        fields["budget"] = settings.budget
    stations = [_combined(site) for site in sites if len(site) > 1]
    return Survey(Campaign(**fields), occupations, stations, fates)


def _sites(assessed: Iterable[Assessed]) -> list[list[Assessed]]:
    """The occupations that have a value, by station and height. A name alone is not believed."""
    sites: dict[tuple[object, ...], list[list[Assessed]]] = {}
    for each in assessed:
        if each.result.mean is not None:
            namesakes = sites.setdefault(each.site, [])
            site = next((site for site in namesakes if _agree(site[-1].result, each.result)), [])
            namesakes += [] if site else [site]
            site.append(each)
    found = [site for namesakes in sites.values() for site in namesakes]
    return sorted(found, key=lambda site: site[0].result.number)


def _agree(one: Occupation, other: Occupation) -> bool:
    error = math.hypot(one.uncertainty or 0.0, other.uncertainty or 0.0)
    return not moves.is_far((one.mean or 0.0) - (other.mean or 0.0), error)


def _combined(site: Sequence[Assessed]) -> Combined:
    occupations = [each.result for each in site]
    numbers = tuple(each.number for each in occupations)
    fields = _totals(occupations) | _value(site)
    return Combined(**fields, occupations=numbers, trend=_trend(occupations))


def _totals(occupations: Sequence[Occupation]) -> dict[str, Any]:
    """The fields that make sense whether or not the occupations are of one station."""
    valued = [each for each in occupations if each.mean is not None] or occupations
    counts = "n_groups", "n_used", "n_drops", "n_kept"
    labels = "station", "meter", "latitude", "longitude", "elevation", "height_cm", "gradient"
    return {
        **{name: sum(getattr(each, name) for each in occupations) for name in counts},
        "start": min((each.start for each in occupations if each.start), default=None),
        "end": max((each.end for each in occupations if each.end), default=None),
        "methods": distinct(method for each in valued for method in each.methods),
        "corrections": shared([each.corrections for each in valued]),
        **{name: _if_all_agree(getattr(each, name) for each in valued) for name in labels},
        "left_out": tuple(group for each in occupations for group in each.left_out),
        "steps": tuple(step for each in occupations for step in each.steps),
        "allan": tuple(stability.pooled(point for each in occupations for point in each.allan)),
    }


def _value(site: Sequence[Assessed]) -> dict[str, Any]:
    """The fields that only occupations of one station, at one height, can share."""
    occupations, shares = [each.result for each in site], np.array([each.weight for each in site])
    shares /= shares.sum()

    def column(name: str) -> Floats:
        return np.array([getattr(each, name) for each in occupations], float)

    def average(values: Floats) -> float | None:
        """None if an occupation lacks the figure."""
        return None if np.isnan(values).any() else float(values[0] + shares @ (values - values[0]))

    mean = average(column("mean")) or 0.0
    offsets, counts = column("mean") - mean, column("n_used")
    scatter = math.sqrt(shares @ (column("scatter") ** 2 + offsets**2))
    uncertainty = _uncertainty(offsets, np.nan_to_num(column("uncertainty")), shares)
    # A budget's errors repeat in every occupation, so they do not average out.
    budget = {
        name: average(np.array([each.budget.get(name, 0.0) for each in occupations])) or 0.0
        for name in distinct(name for each in occupations for name in each.budget)
    }
    terms = [{term.name: term for term in each.terms} for each in occupations]
    effective_height = _if_all_agree(each.effective_height_cm for each in occupations)
    return {
        "mean": mean,
        "scatter": scatter,
        "precision": scatter / math.sqrt(counts.sum()),
        "uncertainty": uncertainty,
        "total_uncertainty": uncertainty and math.hypot(uncertainty, *budget.values()),
        "budget": budget,
        "mode_separation": average(column("mode_separation")),
        "terms": tuple(
            Term(
                name,
                float(np.average(np.array([each[name].mean for each in terms]), weights=counts)),
                _if_all_agree(each[name].source for each in terms) or "each occupation's own",
            )
            for name in shared([tuple(each) for each in terms])
        ),
        "pole": max((each.pole for each in occupations if each.pole), default=None),
        "effective_height_cm": effective_height,
        "mean_at_effective_height": effective_height
        and average(column("mean_at_effective_height")),
    }


def _uncertainty(offsets: Floats, uncertainties: Floats, shares: Floats) -> float | None:
    """Each set-up has an error of its own too, whose variance is what the others do not explain.

    This is the method of moments for random effects (DerSimonian and Laird, 1986).
    """
    freedom = shares * (1 - shares)
    excess = max(shares @ offsets**2 - freedom @ uncertainties**2, 0.0)
    between = excess / freedom.sum() if freedom.any() else 0.0
    return math.sqrt(shares**2 @ (uncertainties**2 + between)) or None


def _trend(occupations: Sequence[Occupation]) -> Trend | None:
    """By weighted least squares. The uncertainty grows if the points miss the line."""
    rows = [
        ((each.start.timestamp() + each.end.timestamp()) / 2 / YEAR, each.mean, each.uncertainty)
        for each in occupations
        if each.start and each.end and each.uncertainty
    ]
    if not rows or max(rows)[0] - min(rows)[0] < SHORTEST_TREND:
        return None
    years, means, uncertainties = np.array(rows).T
    weights = uncertainties**-2
    centre, mean = np.average(years, weights=weights), np.average(means, weights=weights)
    spread = weights @ (years - centre) ** 2
    slope = weights @ ((years - centre) * (means - mean)) / spread
    misfit = weights @ (means - mean - slope * (years - centre)) ** 2 / max(len(rows) - 2, 1)
    uncertainty = math.sqrt(max(misfit, 1) / spread)
    if len(rows) == 2:  # two set-ups can differ by all of it
        uncertainty = max(uncertainty, abs(float(slope)))
    epoch = moment(round(centre * YEAR))
    assert epoch, "it lies between dates"
    return Trend(float(slope), uncertainty, epoch, float(mean))


def _if_all_agree(values: Iterable[T]) -> T | None:
    first, *others = distinct(values)
    return None if others else first
