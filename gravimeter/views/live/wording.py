"""A service's status in words, for `status`, for `watch` and for the live page."""

import math

from gravimeter.core.results import Progress
from gravimeter.protocol.messages import Status
from gravimeter.views.text.formatting import counted, duration, with_uncertainty

Facts = list[tuple[str, str]]


def share_of_target(progress: Progress) -> float:
    """How much of the measuring is done, if the variance falls as one over the groups' number."""
    if progress.reached:
        return 1.0
    if not progress.target or not progress.uncertainty:
        return 0.0
    needed = progress.n_groups * (progress.uncertainty / progress.target) ** 2
    return progress.n_groups / max(needed, progress.n_groups + 1)


def target(progress: Progress) -> str:
    """Empty if there is no target."""
    if progress.target is None:
        return ""
    share, state = share_of_target(progress), "not reached yet"
    if progress.reached:
        state = "reached"
    elif progress.uncertainty and progress.uncertainty <= progress.target:
        state += ": more groups must confirm the uncertainty"
    elif share:
        state += f": about {counted(math.ceil(progress.n_groups * (1 / share - 1)), 'more group')}"
    return f"{progress.target:g} µGal, {state}"


def open_group(status: Status) -> str:
    if not status.open_drops:
        return "none"
    number = "" if status.open_group is None else f"group {status.open_group}: "
    if status.open_size:
        return f"{number}{status.open_drops} of {status.open_size} drops"
    return number + counted(status.open_drops, "drop")


def result_facts(status: Status) -> Facts:
    progress = status.occupation
    if not progress:
        return _known([("Station", status.station)])
    mean = progress.mean
    value = "no value yet" if mean is None else with_uncertainty(mean, progress.uncertainty)
    groups = f", from {counted(progress.n_groups, 'group')}" if progress.n_groups else ""
    return _known(
        [
            ("Station", progress.station),
            ("Gravity so far", value + groups),
            ("Target", target(progress)),
        ]
    )


def setup_facts(status: Status) -> Facts:
    height = "the instrument's own" if status.height_cm is None else f"{status.height_cm:g} cm"
    return [
        ("Corrections", ", ".join(status.corrections) or "none"),
        ("Height", height),
        *(("Note", note) for note in status.notes),
    ]


def link_facts(status: Status, is_current: bool) -> Facts:
    """An old status says nothing about the link or the instrument as they are now."""
    if not is_current:
        return [(name, "unknown") for name in ("Open group", "Last drop", "Link")]
    age = status.last_drop_age
    return [
        ("Open group", open_group(status)),
        ("Last drop", "none since the start" if age is None else f"{duration(age)} ago"),
        ("Link", f"{status.link}, {status.source}"),
    ]


def count_facts(status: Status) -> Facts:
    counts = (
        f"{counted(status.drops, 'drop')}, {counted(status.bad_lines, 'bad line')},"
        f" {status.missed:,} missed, {status.repeated:,} repeated"
    )
    replaced = f", {status.replaced:,} measured again" if status.replaced else ""
    return [
        ("Stored", f"{counted(status.seq, 'group')}; the method is {status.method}"),
        ("Since the start", counts + replaced),
    ]


def all_facts(status: Status, is_current: bool) -> Facts:
    return [
        *result_facts(status),
        *setup_facts(status),
        *link_facts(status, is_current),
        *count_facts(status),
    ]


def _known(pairs: list[tuple[str, str | None]]) -> Facts:
    return [(name, text) for name, text in pairs if text]
