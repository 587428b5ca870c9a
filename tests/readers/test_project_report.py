import re

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gravimeter
from bench import projects
from gravimeter.core.origin import Origin
from gravimeter.readers import micro_g, project_report

HEADERS = ["Set", "Drp", "Gravity"]


def read(text, encoding="cp1252", said="utf-8"):
    return project_report.origin(text.encode(encoding, "replace"), "key", said)


def test_a_report_is_read_whole():
    origin = read(projects.report(unprocessed="2,5-7"))
    assert (origin.station, origin.meter, origin.modes) == ("HILL", "FG5 999", 1)
    assert origin.unprocessed == (2, 5, 6, 7)
    found = msgspec.to_builtins(origin.included)
    assert found.pop("wave_groups")[2] == [0.50137, 1.470243, 1.13489, 0]
    assert found == {
        "height_cm": 100,
        "actual_height_cm": 130,
        "latitude": 50,
        "longitude": 15,
        "elevation": 500,
        "effective_height": 121.64,
        "gradient": -3,
        "gradient_uncertainty": 0.02,
        "admittance": 0.3,
        "normal_pressure": 950,
        "polar_x": 0.01,
        "polar_y": -0.38,
        "budget": (("tide", 0.04), ("laser", 0.05), ("system-type", 1.1), ("gradient", 0.6)),
        "budget_factors": (("tide", 0.001),),
    }
    assert msgspec.json.decode(msgspec.json.encode(origin), type=Origin) == origin


def test_an_a10_has_two_modes_and_no_derived_effective_height():
    origin = read(projects.report(meter=projects.A10))
    assert (origin.meter, origin.modes, origin.included.effective_height) == ("A10 099", 2, None)


def test_the_effective_height_is_where_a_fit_without_the_gradient_is_right():
    gravity, gradient = 981.0, 3e-6  # cm/s², and its gain for each cm of depth
    depths = 0.03165 * np.arange(29, 629)
    times = np.arccosh(1 + gradient * depths / gravity) / np.sqrt(gradient)  # the exact fall
    depth = (2 * np.polyfit(times, depths, 2)[0] - gravity) / gradient
    assert read(projects.report()).included.effective_height == pytest.approx(130 - depth, abs=0.02)


@pytest.mark.parametrize(
    ("encoding", "said", "name"),
    [
        ("cp1252", "utf-8", "Pecný à"),
        ("cp1250", "cp1250", "Třešť"),
        ("cp1251", "cp1251", "Пулково"),
        ("gbk", "gbk", "昌平"),
        ("shift_jis", "shift_jis", "つくば"),
        ("utf-8", "utf-8-sig", "昌平"),
        ("utf-8-sig", "utf-8", "HILL"),
        ("utf-16", "utf-8", "HILL"),
        ("cp1252", "utf-16", "HILL"),
    ],
)
def test_the_code_page_bears_on_the_name_alone(encoding, said, name):
    text, usual = projects.report(name), read(projects.report())
    assert read(text, encoding, said).station == name
    assert read(text, encoding).included == usual.included


def test_decimal_commas_are_read():
    text = projects.report()
    assert read(re.sub(r"(?<=\d)\.(?=\d)", ",", text)) == read(text)


@given(st.integers(0, 1500))
def test_a_half_written_report_gives_no_wrong_height(length):
    included = read(projects.report()[:length]).included
    assert included.height_cm in (None, 100)
    assert included.gradient in (None, -3)


def test_each_project_has_its_own_key_with_or_without_a_report(tmp_path):
    def key(name):
        return micro_g.recognise(HEADERS, tmp_path / name).origin.key

    before = key("a.drop.txt")
    (tmp_path / "a.project.txt").write_text(projects.report(), "cp1252")
    assert key("a.drop.txt") == before
    assert len({before, key("b.drop.txt"), key("old/a.drop.txt"), None}) == 4


@pytest.mark.parametrize(("name", "wanted"), [("a.fg5", "a"), ("A.FG5", "A"), ("a001.gsf", "NAME")])
def test_binary_files_name_the_one_to_give(tmp_path, name, wanted):
    (tmp_path / name).write_bytes(np.arange(100.0).tobytes())
    with pytest.raises(gravimeter.InputError, match=rf"binary project.* {wanted}\.drop\.txt"):
        gravimeter.replay(tmp_path / name)
