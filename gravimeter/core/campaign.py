"""From groups to occupations, and from the occupations of one station to a combined value."""

import collections
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from msgspec import structs

from gravimeter.core import fates, moves, stability
from gravimeter.core.ledger import Entries
from gravimeter.core.moves import Placement
from gravimeter.core.occupations import Assessed, assess, distinct, shared, total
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
    excluded, assessed = fates.named(entries.groups, settings.exclude), []
    edges = np.flatnonzero(np.diff(placement.occupation, prepend=0, append=0)).tolist()
    for part in itertools.starmap(slice, itertools.pairwise(edges)):
        own, placed = entries.of(part), placement.of(part)
        assessed.append(assess(own, placed, excluded[part], setups, settings))
    listed = [each for each in assessed if each.result.n_groups] or assessed
    listed = sorted(listed, key=lambda each: each.result.number)

    occupations, sites = [each.result for each in listed], _sites(listed)
    left_out = tuple(group for each in assessed for group in each.result.left_out)
    campaign = structs.replace(_totals(occupations), left_out=left_out)
    if len(sites) == 1:
        campaign = _with_value(campaign, sites[0])
    elif not sites:
        campaign = structs.replace(campaign, budget=settings.budget)
    stations = [_combined(site) for site in sites if len(site) > 1]
    all_fates = np.concatenate([each.fates for each in assessed])
    return Survey(campaign, occupations, stations, all_fates)


def _sites(assessed: Iterable[Assessed]) -> list[list[Assessed]]:
    """The occupations that have a value, by station and height. A name alone is not believed."""
    sites: list[list[Assessed]] = []
    namesakes = collections.defaultdict[tuple[object, ...], list[list[Assessed]]](list)
    for each in assessed:
        if each.result.mean is None:
            continue
        for site in namesakes[each.site]:
            if _agree(site[-1].result, each.result):
                site.append(each)
                break
        else:
            sites.append([each])
            namesakes[each.site].append(sites[-1])
    return sites


def _agree(one: Occupation, other: Occupation) -> bool:
    error = math.hypot(one.uncertainty or 0.0, other.uncertainty or 0.0)
    return not moves.is_far((one.mean or 0.0) - (other.mean or 0.0), error)


def _combined(site: Sequence[Assessed]) -> Combined:
    occupations = [each.result for each in site]
    numbers = tuple(each.number for each in occupations)
    campaign = _with_value(_totals(occupations), site)
    return Combined(**structs.asdict(campaign), occupations=numbers, trend=_trend(occupations))


def _totals(occupations: Sequence[Occupation]) -> Campaign:
    """The fields that make sense whether or not the occupations are of one station."""
    valued = [each for each in occupations if each.mean is not None] or occupations
    counts = "n_groups", "n_used", "n_drops", "n_kept"
    labels = "station", "meter", "latitude", "longitude", "elevation", "height_cm", "gradient"
    common: dict[str, Any] = {
        **{name: sum(getattr(each, name) for each in occupations) for name in counts},
        **{name: _if_all_agree(getattr(each, name) for each in valued) for name in labels},
    }
    return Campaign(
        **common,
        start=min((each.start for each in occupations if each.start), default=None),
        end=max((each.end for each in occupations if each.end), default=None),
        methods=distinct(method for each in valued for method in each.methods),
        corrections=shared([each.corrections for each in valued]),
        left_out=tuple(group for each in occupations for group in each.left_out),
        steps=tuple(step for each in occupations for step in each.steps),
        allan=tuple(stability.pooled(point for each in occupations for point in each.allan)),
    )


def _with_value(totals: Campaign, site: Sequence[Assessed]) -> Campaign:
    """Add the fields that only occupations of one station, at one height, can share."""
    occupations, shares = [each.result for each in site], np.array([each.weight for each in site])
    shares /= shares.sum()

    def column(name: str) -> Floats:
        return np.array([getattr(each, name) for each in occupations], float)

    def average(values: Floats) -> float | None:
        """None if an occupation lacks the figure."""
        return None if np.isnan(values).any() else float(values[0] + shares @ (values - values[0]))

    mean = average(column("mean")) or 0.0
    offsets = column("mean") - mean
    scatter = math.sqrt(shares @ (column("scatter") ** 2 + offsets**2))
    uncertainty = _uncertainty(offsets, np.nan_to_num(column("uncertainty")), shares)
    # A budget's errors repeat in every occupation, so they do not average out.
    budget = {
        name: average(np.array([each.budget.get(name, 0.0) for each in occupations])) or 0.0
        for name in distinct(name for each in occupations for name in each.budget)
    }
    effective_height = _if_all_agree(each.effective_height_cm for each in occupations)
    return structs.replace(
        totals,
        mean=mean,
        scatter=scatter,
        precision=scatter / math.sqrt(column("n_used").sum()),
        uncertainty=uncertainty,
        total_uncertainty=total(uncertainty, budget),
        budget=budget,
        mode_separation=average(column("mode_separation")),
        terms=tuple(_shared_terms(occupations)),
        pole=max((each.pole for each in occupations if each.pole), default=None),  # the worse
        effective_height_cm=effective_height,
        mean_at_effective_height=(
            None if effective_height is None else average(column("mean_at_effective_height"))
        ),
    )


def _shared_terms(occupations: Sequence[Occupation]) -> Iterator[Term]:
    terms = [{term.name: term for term in each.terms} for each in occupations]
    counts = np.array([each.n_used for each in occupations])
    for name in shared([tuple(each) for each in terms]):
        mean = counts @ [each[name].mean for each in terms] / counts.sum()
        source = _if_all_agree(each[name].source for each in terms)
        yield Term(name, float(mean), source or "each occupation's own")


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
