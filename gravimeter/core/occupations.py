"""The result of one occupation."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gravimeter.core import drops as make
from gravimeter.core import stability
from gravimeter.core.describing import applied, finite
from gravimeter.core.fates import Fate
from gravimeter.core.ledger import Entries
from gravimeter.core.moves import Placement
from gravimeter.core.results import LeftOut, Occupation, Step, Term, moment
from gravimeter.core.setup import Setup
from gravimeter.core.weighing import Estimate, parity, weigh
from gravimeter.settings import Result
from gravimeter_kernels.codes import NONE
from gravimeter_kernels.records import Codes, GroupRow

# Group means hold a signal if they scatter by more than so many times their uncertainty. A signal
# within the groups swells that too, so the limit stays between two multiples of what the noise from
# drop to drop explains. The upper one clears a cold-atom meter's correlated shots, which give 6.
BEYOND_UNCERTAINTY, BEYOND_WHITE_NOISE = 2.0, np.array([4.0, 9.0])
LEAST_TIDE = 2.0  # µGal; a smaller signal is not taken for the tide
# A clock that is an hour wrong leaves 0.4 of the tide's swing; ocean loading leaves under 0.2.
MISFIT = 0.25

T = TypeVar("T")


class Assessed(NamedTuple):
    result: Occupation
    weight: float
    site: tuple[object, ...]
    """Occupations of one station at one height have the same."""


def assess(
    entries: Entries, placement: Placement, fates: Codes, setups: Sequence[Setup], settings: Result
) -> Assessed:
    """All that is given belongs to the occupation."""
    groups, used = entries.groups, entries.of(fates == Fate.USED)
    selected = groups[fates != Fate.EXCLUDED]
    setup, moved = setups[groups["setup"][-1]], bool(placement.moved[0])
    timed = groups[(fates != Fate.EXCLUDED) & (fates != Fate.CLOCK_JUMP)]
    start = float(np.fmin.reduce(timed["start"], initial=np.nan))
    end = float(np.fmax.reduce(timed["end"], initial=np.nan))
    counted = used.groups if len(used.groups) else groups
    kinds = {*zip(counted["setup"].tolist(), counted["lacking"].tolist(), strict=True)}
    corrections = [applied(setups[i].corrector.names, lacking) for i, lacking in sorted(kinds)]
    fields: dict[str, Any] = {"budget": settings.budget, "steps": (), "allan": (), "doubts": ()}
    modes, estimate = settings.modes or setup.origin.modes, None
    if len(used.groups):
        estimate = weigh(used.groups, modes)
        fields = _figures(estimate, used, setup, settings, (start, end))
        doubts = [*_doubts_about_tide(estimate, used, setup)]
        doubts += ["one-mode"] * (modes == 2 and len(set(parity(used.groups))) == 1)
        fields["doubts"] = (*doubts, *["mixed-corrections"] * (len(set(corrections)) > 1))

    target, place = settings.target_uncertainty, (None,) * 3 if moved else setup.place
    left_out = zip(make.rows(groups[fates > 0]), fates[fates > 0].tolist(), strict=True)
    result = Occupation(
        number=int(placement.occupation[0]),
        station=None if moved else setup.station,
        meter=setup.origin.meter,
        latitude=place[0],
        longitude=place[1],
        elevation=place[2],
        moved=moved,
        first_seq=int(groups["seq"][0]),
        last_seq=int(groups["seq"][-1]),
        n_groups=len(selected),
        n_used=len(used.groups),
        n_drops=int(selected["n"].sum()),
        n_kept=int(selected["n_kept"].sum()),
        start=moment(start),
        end=moment(end),
        methods=distinct(setups[i].settings.rejection.method for i, _ in sorted(kinds)),
        corrections=shared(corrections),
        height_cm=setup.corrector.height_cm,
        left_out=tuple(LeftOut(*_names(group), Fate(fate).label) for group, fate in left_out),
        reached=None if target is None else bool(estimate and estimate.meets(target)),
        **fields,
    )
    site = result.number if moved else result.station or place[:2]
    return Assessed(result, estimate.weight if estimate else 0.0, (site, result.height_cm))


def _figures(
    estimate: Estimate, used: Entries, setup: Setup, settings: Result, period: tuple[float, float]
) -> dict[str, Any]:
    """The fields of an occupation that has a value."""
    means = {
        name: float(used.terms[name].mean()) for name in setup.corrector.names if name in used.terms
    }
    basis = setup.corrector.provenance(*period, means)
    budget, uncertainty = basis.budget | settings.budget, estimate.uncertainty
    effective = None if basis.transfer is None else estimate.mean - basis.transfer
    stepped = make.rows(used.groups[np.array([step.place for step in estimate.steps], int)])
    return {
        "mean": estimate.mean,
        "scatter": estimate.scatter,
        "precision": estimate.scatter / math.sqrt(len(used.groups)),
        "uncertainty": uncertainty,
        "total_uncertainty": uncertainty and math.hypot(uncertainty, *budget.values()),
        "budget": budget,
        "mode_separation": estimate.separation,
        "steps": tuple(
            Step(*_names(group), moment(group.start), step.size, step.uncertainty)
            for group, step in zip(stepped, estimate.steps, strict=True)
        ),
        "allan": tuple(stability.deviations(used.groups, used.allan_sums)),
        "terms": tuple(
            Term(name, mean, basis.sources.get(name, ""))
            for name, mean in means.items()
            if finite(mean) is not None
        ),
        "pole": basis.pole,
        "gradient": basis.gradient,
        "effective_height_cm": basis.effective_height_cm,
        "mean_at_effective_height": effective,
    }


def _doubts_about_tide(estimate: Estimate, used: Entries, setup: Setup) -> Iterator[str]:
    """A signal that is left in the group means is most often the tide, or a wrong tide."""
    groups = used.groups
    several = groups["n_kept"] > 1
    if not several.any() or not used.allan_sums.size:
        return
    n = groups["n_kept"][several]
    white_noise = np.median(np.sqrt(used.allan_sums[several, 0] / (2 * (n - 1) * n)))
    uncertainty = np.median(groups["uncertainty"][several])
    noise = np.clip(BEYOND_UNCERTAINTY * uncertainty, *BEYOND_WHITE_NOISE * white_noise)
    if not estimate.unexplained > max(noise, LEAST_TIDE):
        return
    if not setup.corrector.needs_time and "tide" not in setup.corrector.names:
        yield "tide-left-in"
    elif "tide" in used.terms and estimate.unexplained > MISFIT * np.std(used.terms["tide"]):
        yield "tide-misfit" if setup.corrector.needs_time else "unsteady"


def _names(group: GroupRow) -> tuple[int, int | None]:
    return group.seq, None if group.group == NONE else group.group


def distinct(items: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(items))


def shared(lists: Sequence[tuple[T, ...]]) -> tuple[T, ...]:
    """The items of the first list that all the others have too."""
    return tuple(item for item in lists[0] if all(item in other for other in lists))
