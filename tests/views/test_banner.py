import subprocess
import sys
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from gravimeter.core.results import Progress
from gravimeter.protocol.messages import Status
from gravimeter.views.live import wording
from gravimeter.views.live.banner import judge

HOUR = 3600
COUNTS = ("seq", "open_drops", "drops", "bad_lines", "missed", "repeated", "backlog", "lost")
HEALTHY = Status(
    version=1,
    store="a",
    time=datetime(2024, 1, 1, tzinfo=UTC),
    uptime=1e6,
    source="COM3",
    method="lof",
    link="up",
    last_drop_age=1.0,
    ready=True,
    silent=False,
    stored=True,
    **dict.fromkeys(("station", "open_group", "open_size", "problem")),
    **dict.fromkeys(COUNTS, 0),
)


@pytest.mark.parametrize(
    ("interval", "pause", "mid_group", "age", "level"),
    [
        (12, 4 * HOUR, False, 3.9 * HOUR, "ok"),  # the paper's meter, resting
        (12, None, False, 3.9 * HOUR, "ok"),  # in its first pause
        (12, 4 * HOUR, False, 5.5 * HOUR, "warning"),
        (12, 4 * HOUR, True, 40, "ok"),
        (12, 4 * HOUR, True, 90, "warning"),
        (12, 4 * HOUR, True, 1 * HOUR, "warning"),  # though the silence has closed the group
        (1, 60, False, 65, "ok"),  # an A10
        (1, 60, False, 120, "warning"),
        (None, None, False, 60, "ok"),
        (None, None, False, 700, "warning"),
    ],
)
def test_silence_is_judged_by_the_instruments_rhythm(interval, pause, mid_group, age, level):
    rhythm = {"drop_interval": interval, "group_pause": pause, "mid_group": mid_group}
    banner = judge(replace(HEALTHY, last_drop_age=age, silent=age > 600, **rhythm))
    assert (banner.level, "silent" in banner.text) == (level, level == "warning")


@pytest.mark.parametrize(
    "fault",
    [{"stored": False}, {"link": "down"}, {"working": False, "problem": "all lines are bad"}],
)
def test_each_alarm_says_what_to_do(fault):
    banner = judge(replace(HEALTHY, **fault))
    assert banner.level == "alarm"
    assert banner.advice != judge(HEALTHY).advice


@pytest.mark.parametrize(
    ("uncertainty", "reached", "share", "words"),
    [
        (None, False, 0, "not reached yet"),
        (1.0, False, 0.25, "not reached yet: about 12 more groups"),
        (0.1, False, 0.8, "not reached yet: more groups must confirm the uncertainty"),
        (0.4, True, 1, "reached"),
    ],
)
def test_the_progress_to_the_target(uncertainty, reached, share, words):
    progress = Progress("Pier", 4, 980e6, uncertainty, 0.5, reached)
    assert wording.share_of_target(progress) == share
    facts = dict(wording.all_facts(replace(HEALTHY, occupation=progress), is_current=True))
    assert facts["Target"] == f"0.5 µGal, {words}"
    assert facts["Gravity so far"].startswith("980000000.00 ± ")


def test_watching_does_not_load_numba():
    modules = (
        "gravimeter.commands.main, gravimeter.views.live.server, gravimeter.views.live.terminal"
    )
    check = f"import sys, {modules}; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
