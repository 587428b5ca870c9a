"""The result of one occupation."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from msgspec import structs

from gravimeter.core import drops as make
from gravimeter.core import stability
from gravimeter.core.corrections import Corrector
from gravimeter.core.describing import applied
from gravimeter.core.fates import Fate, decide
from gravimeter.core.ledger import Entries
from gravimeter.core.medians import median
from gravimeter.core.moves import Placement
from gravimeter.core.results import LeftOut, Occupation, Step, Term, moment
from gravimeter.core.setup import Setup
from gravimeter.core.weighing import Estimate, weigh
from gravimeter.settings import Result
from gravimeter_kernels.codes import NONE
from gravimeter_kernels.records import Bools, Codes, GroupRow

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
    fates: Codes
    """Of each group."""
    weight: float
    """As in `Estimate`; 0 if there is no value."""

    @property
    def site(self) -> tuple[object, ...]:
        """Occupations of one station at one height have the same."""
        result = self.result
        station = result.station or (result.latitude, result.longitude)
        return result.number if result.moved else station, result.height_cm


def assess(
    entries: Entries,
    placement: Placement,
    excluded: Bools,
    setups: Sequence[Setup],
    settings: Result,
) -> Assessed:
    """All the groups that are given belong to the occupation."""
    groups, moved = entries.groups, bool(placement.moved[0])
    setup = setups[groups["setup"][-1]]
    modes = settings.modes or setup.origin.modes
    fates = decide(groups, setup, modes, excluded, placement.astray)
    used, timed = entries.of(fates == Fate.USED), ~excluded & (fates != Fate.CLOCK_JUMP)
    start = float(np.fmin.reduce(groups["start"][timed], initial=np.nan))
    end = float(np.fmax.reduce(groups["end"][timed], initial=np.nan))
    counted = used.groups if len(used.groups) else groups
    kinds = sorted({*zip(counted["setup"].tolist(), counted["lacking"].tolist(), strict=True)})
    corrections = [applied(setups[i].corrector.names, lacking) for i, lacking in kinds]
    latitude, longitude, elevation = (None, None, None) if moved else setup.place
    left_out = zip(make.rows(groups[fates > 0]), fates[fates > 0].tolist(), strict=True)
    estimate = weigh(used.groups, modes) if len(used.groups) else None
    target = settings.target_uncertainty
    result = Occupation(
        number=int(placement.occupation[0]),
        station=None if moved else setup.station,
        meter=setup.origin.meter,
        latitude=latitude,
        longitude=longitude,
        elevation=elevation,
        moved=moved,
        first_seq=int(groups["seq"][0]),
        last_seq=int(groups["seq"][-1]),
        n_groups=int(np.count_nonzero(~excluded)),
        n_used=len(used.groups),
        n_drops=int(groups["n"][~excluded].sum()),
        n_kept=int(groups["n_kept"][~excluded].sum()),
        start=moment(start),
        end=moment(end),
        methods=distinct(setups[i].settings.rejection.method for i, _ in kinds),
        corrections=shared(corrections),
        height_cm=setup.corrector.height_cm,
        left_out=tuple(LeftOut(*_names(group), Fate(fate).label) for group, fate in left_out),
        reached=None if target is None else bool(estimate and estimate.meets(target)),
        budget=settings.budget,
        steps=(),
        allan=(),
        doubts=(),
    )
    if not estimate:
        return Assessed(result, fates, 0.0)

    doubts = [*_doubts_about_tide(estimate, used, setup)]
    if modes == 2 and estimate.separation is None:
        doubts.append("one-mode")
    if len(set(corrections)) > 1:
        doubts.append("mixed-corrections")
    result = _with_value(structs.replace(result, doubts=tuple(doubts)), estimate, used)
    return Assessed(_with_terms(result, used, setup.corrector, start, end), fates, estimate.weight)


def _with_value(result: Occupation, estimate: Estimate, used: Entries) -> Occupation:
    steps = ((make.row(used.groups, step.place), step) for step in estimate.steps)
    return structs.replace(
        result,
        mean=estimate.mean,
        scatter=estimate.scatter,
        precision=estimate.scatter / math.sqrt(result.n_used),
        uncertainty=estimate.uncertainty,
        mode_separation=estimate.separation,
        steps=tuple(
            Step(*_names(group), moment(group.start), step.size, step.uncertainty)
            for group, step in steps
        ),
        allan=tuple(stability.deviations(used.groups, used.allan_sums)),
    )


def _with_terms(
    result: Occupation, used: Entries, corrector: Corrector, start: float, end: float
) -> Occupation:
    """Add what the value rests on: its corrections, its heights and its budget."""
    means = {name: float(used.terms[name].mean()) for name in corrector.names if name in used.terms}
    basis = corrector.provenance(start, end, means)
    # The user may spell a line as the project report does: "System Type" is system-type.
    spelt = {name: re.sub("[ _]", "-", name.lower()) for name in result.budget}
    budget = basis.budget | {
        spelt[name] if spelt[name] in basis.budget else name: size
        for name, size in result.budget.items()
    }
    assert result.mean is not None
    return structs.replace(
        result,
        budget=budget,
        total_uncertainty=total(result.uncertainty, budget),
        terms=tuple(
            Term(name, mean, basis.sources.get(name, ""))
            for name, mean in means.items()
            if math.isfinite(mean)
        ),
        pole=basis.pole,
        gradient=basis.gradient,
        effective_height_cm=basis.effective_height_cm,
        mean_at_effective_height=None if basis.transfer is None else result.mean - basis.transfer,
    )


def total(uncertainty: float | None, budget: Mapping[str, float]) -> float | None:
    return uncertainty and math.hypot(uncertainty, *budget.values())


def _doubts_about_tide(estimate: Estimate, used: Entries, setup: Setup) -> Iterator[str]:
    """A signal that is left in the group means is most often the tide, or a wrong tide."""
    groups = used.groups
    several = groups["n_kept"] > 1
    if not several.any() or not used.allan_sums.size:
        return
    n = groups["n_kept"][several]
    white_noise = median(np.sqrt(used.allan_sums[several, 0] / (2 * (n - 1) * n)))
    uncertainty = median(groups["uncertainty"][several])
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
