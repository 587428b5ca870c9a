"""Judge how a service is doing, and say what to do about it."""

from typing import Literal, NamedTuple

from gravimeter.protocol.messages import Status
from gravimeter.views.text.formatting import duration

# How long a wait for the next drop may be. These are chosen to be generous, not measured.
LATE_IN_GROUP = 5.0  # usual intervals between drops; a few drops may fail, or be measured again
LATE_AFTER_GROUP = 1.25  # usual pauses; a short group makes the pause after it longer
LEEWAY = 5.0  # s more, for a busy link or PC
LONGEST_PAUSE = 8 * 3600.0  # s; until a pause has been seen: twice that of the paper's meter


class Banner(NamedTuple):
    level: Literal["ok", "warning", "alarm", "finished"]
    text: str
    advice: str = "There is nothing to do."


def judge(status: Status) -> Banner:
    problem = status.problem and status.problem[0].upper() + status.problem[1:]
    if not status.stored:
        advice = "Make room on the store's disk, or mend it. Do not stop the service until then."
        return Banner("alarm", problem or "NOT STORING", advice)
    if status.link != "up":
        advice = "Check the cable and the instrument's power. The service connects again by itself."
        return Banner("alarm", f"The link is down: {status.problem or status.source}", advice)
    if not status.working:
        advice = "Check the service's settings against the instrument, and read its log."
        return Banner("alarm", problem or "The service is not working", advice)
    if silence := _judge_silence(status):  # a lasting warning must not hide it
        return silence
    if problem:
        return Banner("warning", problem, "The service goes on. Its log may say more.")
    if not status.ready:
        advice = "Wait half a minute. Drops are stored meanwhile."
        return Banner("warning", "The service is starting", advice)
    return _judge_progress(status)


def _judge_silence(status: Status) -> Banner | None:
    """A silence is judged by the instrument's own rhythm."""
    waited = status.uptime if status.last_drop_age is None else status.last_drop_age
    interval, pause = status.drop_interval, status.group_pause
    if interval is None:
        is_late, usual = status.silent, ""
    elif status.mid_group:
        is_late = waited > LATE_IN_GROUP * interval + LEEWAY
        usual = f"; within a group, one comes every {duration(max(interval, 1))}"
    else:
        patience = LONGEST_PAUSE if pause is None else LATE_AFTER_GROUP * pause
        is_late = waited > patience + LATE_IN_GROUP * interval + LEEWAY
        usual = f"; the usual pause is {duration(max(pause, 1))}" if pause else ""
    if not is_late:
        return None
    advice = "Check that the instrument is measuring, and that its program has not stopped."
    return Banner(
        "warning", f"The instrument is silent: no drop for {duration(waited)}{usual}", advice
    )


def _judge_progress(status: Status) -> Banner:
    age, pause = status.last_drop_age, status.group_pause
    if status.occupation and status.occupation.reached:
        advice = "You may end this occupation."
        return Banner("ok", "The target uncertainty is reached", advice)
    if age is None:
        advice = "Start the instrument, if it is not measuring."
        return Banner("ok", "The link is up; waiting for the first drop", advice)
    if status.mid_group or age < (status.drop_interval or 0) + LEEWAY:
        return Banner("ok", "Measuring")
    due = f"; the next is due in {duration(pause - age)}" if pause and pause > age + 1 else ""
    if pause is None:
        due = "; the usual pause is not known yet"
    return Banner("ok", f"Between groups, for {duration(age)}{due}")


def gone(endpoint: str, seconds: float) -> Banner:
    return Banner(
        "alarm",
        f"The service is gone: no word from {endpoint} for {duration(seconds)}",
        "Start gravimeter serve, or read its log. This view recovers by itself.",
    )


def waiting(endpoint: str) -> Banner:
    advice = "Start gravimeter serve, if it is not running."
    return Banner("warning", f"Waiting for the service at {endpoint}", advice)
