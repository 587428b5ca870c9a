"""The live page's first screen: the result so far, the last group, and the instrument."""

from collections.abc import Iterator

from gravimeter.core.meanings import FLAG_MEANINGS
from gravimeter.protocol.messages import GroupMessage, Status
from gravimeter.views.live import wording
from gravimeter.views.live.board import Board
from gravimeter.views.text.formatting import counted, figure, group_name, when, with_uncertainty
from gravimeter.views.web import markup
from gravimeter.views.web.markup import Html, tag

NAMES = ("occupation", "last-group", "instrument", "service")


def cards(board: Board) -> dict[str, Html]:
    """The content of each card, by its name."""
    status, groups = board.status, list(board.groups)
    if not status:
        return {}
    contents = (
        _occupation(status, board.is_current),
        _last_group(groups[-1] if groups else None, status),
        _instrument(status, board.is_current),
        [markup.facts(wording.count_facts(status))],
    )
    return dict(zip(NAMES, map(markup.joined, contents), strict=True))


def _title(text: str) -> Html:
    return tag("h2", text, class_="kicker")


def _bar(share: float) -> Html:
    return tag("progress", value=f"{share:.3f}")


def _occupation(status: Status, is_current: bool) -> Iterator[Html]:
    yield _title("Gravity so far" if is_current else "Gravity when last heard")
    progress = status.occupation
    if progress and progress.mean is not None:
        yield tag("p", with_uncertainty(progress.mean, progress.uncertainty), class_="result")
        groups = counted(progress.n_groups, "group")
        yield tag("p", f"From {groups}; ± is the standard uncertainty.")
    else:
        yield tag("p", "No value yet", class_="result")
    if progress and progress.target is not None:
        yield _bar(wording.share_of_target(progress))
        yield tag("p", f"Target: {wording.target(progress)}", class_="reached" * progress.reached)
    yield markup.facts(wording.setup_facts(status))


def _last_group(group: GroupMessage | None, status: Status) -> Iterator[Html]:
    if not group:
        yield from (_title("Last group"), tag("p", "No group has closed yet."))
        return
    yield _title(f"Last: {group_name(group.seq, group.group)}" if group.seq else "Last group")
    if status.occupation and not status.occupation.n_groups and group.seq == status.seq:
        yield tag(
            "p", f"It is from the occupation before, at {group.station or 'no named station'}."
        )
    if group.mean is not None:
        yield tag("p", with_uncertainty(group.mean, group.uncertainty), class_="result")
    yield tag("p", f"{group.n_kept} of {group.n} drops kept; scatter {figure(group.scatter)} µGal")
    if group.end:
        yield tag("p", f"Ended {when(group.end)} UTC")
    for flag in group.flags:
        yield tag("p", f"{flag}: {FLAG_MEANINGS.get(flag, '')}", class_="disturbed")
    if not group.stored:
        yield tag("p", "This group is not stored yet.", class_="disturbed")


def _instrument(status: Status, is_current: bool) -> Iterator[Html]:
    yield _title("Instrument")
    yield markup.facts(wording.link_facts(status, is_current))
    if is_current and status.open_size:
        yield _bar(status.open_drops / status.open_size)
