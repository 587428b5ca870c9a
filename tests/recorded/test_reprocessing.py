"""A Micro-g project, processed again."""

import math

import numpy as np
import pandas as pd
import pytest

import gravimeter
from bench import projects
from bench.rig import GRAVITY, START
from gravimeter.readers import project_report

PLACES = np.arange(60)
TIMES = pd.to_datetime(START + 10 * PLACES, unit="s")
TERMS = {"Tide": -50 + PLACES / 100, "Load": 0.5, "Baro": 2.4, "Polar": 1.7, "Transfer": 90.0}
OBSERVED = projects.BODY_GROUPS.replace("1.161720   0.0000", "1.185050   1.2350")
EFFECTIVE = 121.64  # cm, of the made-up FG5


@pytest.fixture
def project(tmp_path):
    def write(has_report=True, columns=(), **report):
        rows = {"Set": PLACES // 30 + 1, "Drp": PLACES % 30 + 1, "Time": TIMES.strftime("%X")}
        rows |= {"DOY": 53, "Year": 2018, "Gravity": GRAVITY + PLACES % 3 - 1}
        rows |= TERMS | {"Pres": 958.0, "Accept": 0} | dict(columns)
        pd.DataFrame(rows).to_csv(tmp_path / "a.drop.txt", sep="\t", index=False)
        if has_report:
            (tmp_path / "a.project.txt").write_bytes(projects.report(**report).encode("cp1252"))
        return tmp_path / "a.drop.txt"

    return write


def processed(path, **options):
    """The change of the first group's mean, and what made it."""
    result = gravimeter.replay(path, **options)
    return pytest.approx(result.groups[0].mean - GRAVITY, abs=1e-3), result.setups[-1].corrector


def provenance(corrector, **means):
    return corrector.provenance(START, START, means)


@pytest.fixture
def blq(reference, tmp_path):
    text = (reference / "ocean-loading.blq").read_text()
    (tmp_path / "hill.blq").write_text(text.replace("-4.4861   48.3905", "15.0 50.0"))
    return tmp_path / "hill.blq"


def test_bare_switches_leave_a_corrected_file_alone(project):
    change, corrector = processed(project(), tide=True, pressure=True, latitude=10)
    assert (change, corrector.ineffective) == (0, ("latitude", "tide", "pressure"))
    assert corrector.notes[0] == "it is corrected already, and not again, for: tide, pressure"
    assert corrector.names == ("tide", "ocean-load", "pressure", "polar", "height")


def test_a_switch_adds_what_the_file_lacks_with_the_reports_values(project):
    assert processed(project(columns={"Baro": 0}), pressure=True)[0] == 0.3 * (958 - 950)


@pytest.mark.parametrize(
    ("options", "change", "height"),
    [
        ({"admittance": 0.4}, 0.8, 100),
        ({"polar_x": 0, "polar_y": 0}, -1.7, 100),
        ({"without": ["polar", "Load"]}, -2.2, 100),
        ({"without": ["height"]}, -90, 130),
        ({"without": ["tide", "ocean-load", "pressure", "polar", "height"]}, 49.855 - 94.6, 130),
        ({"target_height": 0}, 300, 0),
        ({"gradient": -3}, 0, 100),
        ({"gradient": -2}, 100 - EFFECTIVE, 100),
        ({"gradient": -2, "effective_height": 120}, -20, 100),
        ({"gradient": -2, "target_height": EFFECTIVE}, 3 * (100 - EFFECTIVE), EFFECTIVE),
        ({"gradient": -2, "measured_height": 100, "target_height": 90}, 20, 90),
    ],
)
def test_what_the_user_supplies_replaces_the_files_own(project, options, change, height):
    found, corrector = processed(project(), **options)
    assert (found, corrector.height_cm) == (change, height)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"gradient": -2, "target_height": 130},
        {"without": ["height"]},
        {"gradient": -2, "measured_height": 100, "target_height": 90},
    ],
)
def test_the_value_at_the_effective_height_does_not_depend_on_the_transfer(project, options):
    change, corrector = processed(project(), **options)
    found = provenance(corrector)
    assert found.effective_height_cm == EFFECTIVE
    assert found.transfer + 3 * (100 - EFFECTIVE) == change


def test_without_a_report_the_users_height_is_trusted(project):
    path = project(has_report=False)
    assert processed(path, measured_height=125, target_height=100, gradient=-3)[0] == 75


@pytest.mark.parametrize(
    ("files", "options", "words"),
    [
        ({}, {"measured_height": 130, "target_height": 0}, "transferred to 100 cm"),
        ({}, {"without": ["tyde"]}, "holds only tide, ocean-load"),
        ({"meter": projects.A10}, {"gradient": -2}, "set effective_height"),
        ({"has_report": False}, {"gradient": -2}, "from its project report"),
        ({"has_report": False}, {"admittance": 0.4}, "needs elevation"),
    ],
)
def test_what_cannot_be_honoured_is_an_error(project, files, options, words):
    with pytest.raises(gravimeter.SettingsError, match=words):
        gravimeter.replay(project(**files), **options)


def test_new_loading_replaces_the_files(project, blq):
    load = -gravimeter.ocean_loading(TIMES[:30], blq).mean()
    assert processed(project(), ocean_loading=blq)[0] == load - 0.5


def test_observed_groups_replace_both_the_tide_and_the_loading(project, tmp_path):
    (tmp_path / "groups").write_text(OBSERVED)
    tide = -gravimeter.earth_tide(TIMES[:30], 50, 15, 500, tmp_path / "groups").mean()
    change, corrector = processed(project(), tide_groups=tmp_path / "groups")
    assert (change, corrector.names) == (
        tide + 49.855 - 0.5,
        ("tide", "pressure", "polar", "height"),
    )
    assert provenance(corrector, tide=-20).budget["tide"] == pytest.approx(0.02)


def test_loading_is_not_added_to_a_projects_observed_groups(project, blq):
    with pytest.raises(gravimeter.SettingsError, match="count it twice"):
        gravimeter.replay(project(columns={"Load": 0}, groups=OBSERVED), ocean_loading=blq)
    assert "counted twice" in processed(project(groups=OBSERVED))[1].notes[0]


def test_the_tide_can_be_computed_again_for_the_right_place(project, tmp_path):
    change, _ = processed(project(), without=["tide"], tide=True, longitude=-15)
    tide = gravimeter.earth_tide(TIMES[:30], 50, -15, 500, tmp_path / "a.project.txt")
    assert change == 49.855 - tide.mean()


def test_the_budget_is_the_reports_until_the_height_changes(project):
    own = {"tide": 0.04, "laser": 0.05, "system-type": 1.1, "gradient": 0.6}
    assert provenance(processed(project())[1]).budget == own
    lower = provenance(processed(project(), target_height=0)[1]).budget
    assert lower == own | {"gradient": pytest.approx(0.02 * EFFECTIVE)}


def test_a_line_of_the_budget_is_replaced_under_the_reports_spelling_too(project):
    budget = gravimeter.replay(project(), budget={"System Type": 2, "My Pier": 1}).campaign.budget
    assert budget == {"tide": 0.04, "laser": 0.05, "system-type": 2, "gradient": 0.6, "My Pier": 1}


def test_the_real_a10_budget_gives_its_printed_total(pecny):
    report = pecny.parents[1] / "a10-usgs" / "rg26_2017-12-01.project.txt"
    budget = project_report.origin(report.read_bytes(), None, "utf-8").included.budget
    assert round(math.hypot(0.47, *dict(budget).values()), 2) == 10.55


def test_the_real_fg5_project(pecny):
    def means(**options):
        groups = gravimeter.replay(pecny, method="sigma-clip", **options).groups
        return np.array([group.mean for group in groups])

    own = means()
    again = {"polar_x": 0.0077, "polar_y": 0.3817, "admittance": 0.3}
    report = pecny.with_name("494_GLA_AD.project.txt")
    assert means(tide_groups=report, **again) == pytest.approx(own, abs=0.01)
    assert means(polar=True) == pytest.approx(own, abs=0.02)
    assert means(without=["polar", "height"]) == pytest.approx(own - 1.697 - 18.766, abs=1e-3)
    assert means(gradient=-3) == pytest.approx(own + 0.646 * (125 - 121.7), abs=0.1)
