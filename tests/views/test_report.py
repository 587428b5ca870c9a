import csv
import itertools
import re
import struct

import numpy as np
import pytest

from bench import browser, recordings
from bench.rig import GRAVITY, START, iso
from gravimeter.recorded.replay import run as replay
from gravimeter.views.report import page as reports
from gravimeter.views.report.report_data import Gatherer

MARKUP = '=<img src=x onerror=alert(1)></script>&amp;"%{x}'


def table(path, values, first_group=1, stations=None):
    """A CSV of a (groups, drops) array. Groups begin 20 minutes apart, and stations a week."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["group", "time", "gravity"] + ["station"] * bool(stations))
        for place, row in enumerate(values):
            visit = place * len(stations) // len(values) if stations else 0
            start = START + 1200 * place + 7 * 86400 * visit
            station = [stations[visit]] if stations else []
            writer.writerows(
                [first_group + place, iso(start + 10 * drop), f"{value:.2f}", *station]
                for drop, value in enumerate(row)
            )
    return path


@pytest.fixture
def show(tmp_path):
    """Open the report on some input in a page. Gives the replay."""

    def open_report(page, source, **settings):
        result = replay([source], settings, [gatherer := Gatherer()])
        (tmp_path / "page.html").write_bytes(reports.render(result, gatherer, None))
        browser.open_report(page, tmp_path / "page.html")
        return result

    return open_report


def saved(page, selector):
    with page.expect_download() as download:
        page.click(selector)
    return download.value.path().read_bytes()


def listed_rejections(page):
    rows = page.locator("#rejected tbody tr").all()
    cells = (row.locator("td").all_text_contents() for row in rows)
    return [(int(row[0]), row[-1]) for row in cells]


def do_not_overlap(page, figure):
    boxes = [label.bounding_box() for label in page.locator(f"#{figure} .ytick text").all()]
    boxes.sort(key=lambda box: box["y"])
    return all(a["y"] + 0.8 * a["height"] <= b["y"] for a, b in itertools.pairwise(boxes))


def test_the_report(run, page, tmp_path):
    values = GRAVITY + np.random.default_rng(0).normal(0, 8, (12, 100))
    values[3, 40] -= 180_000
    values[6, 20:50] += 215
    path = table(tmp_path / "a&lt;b.csv", values, first_group=11)
    run("replay", path, "--report page.html --exclude 12 --compare --station", [MARKUP])
    result = replay([path], {"exclude": [12]})
    browser.open_report(page, tmp_path / "page.html")
    assert page.requested[0] == (tmp_path / "page.html").as_uri()
    assert all(address.startswith(("blob:", "data:")) for address in page.requested[1:])
    assert page.inner_text("h1") == MARKUP
    assert path.name in page.inner_text(".inputs")
    assert not page.locator("img").count()
    assert page.inner_text(".result").startswith(f"{result.mean:.2f} ±")
    assert not re.search(r"\b(False|True|None)\b|\('", page.inner_text("body"))

    assert browser.labels(page, "means", "x")[0].startswith("04:00")  # it is noon in Shanghai
    assert browser.traces(page, "means")["left out"]["customdata"] == [[2]]
    assert do_not_overlap(page, "drops")
    low, high = browser.axis(page, "drops", "y")["range"]
    assert high - low < 300  # the wild drop is drawn, and has not flattened the rest

    marks = page.locator("#drops .scatterlayer .trace").nth(2).locator(".point").all()
    lowest = max(marks, key=lambda mark: mark.bounding_box()["y"])
    lowest.hover(force=True)
    hover = page.wait_for_selector(".hovertext").text_content()
    assert re.search(r"−1(79|80)\d{3}.*group 14 \(@4\), drop 41.*rejected: lof.*05:06:40", hover)
    lowest.click(force=True)
    page.wait_for_selector("#group-name:text('Group 14')")
    assert (41, "lof") in listed_rejections(page)

    page.click(".attention button:text('group 12')")
    page.wait_for_selector("#group-facts dd:text('as asked')")
    page.click("#groups tr.flagged")
    page.wait_for_selector("#group-name:text('Group 17')")
    assert listed_rejections(page) == [(d.drop, d.reason) for d in result.groups[6].rejected]
    assert "a run at another level" in page.inner_text("#rejected-reasons")

    browser.zoom(page, "drops", (0.2, 0.47), (0.4, 0.53))
    assert len(browser.labels(page, "drops", "y")) >= 3

    assert b"rejected: lof" in saved(page, "#drops button:text('SVG')")
    assert struct.unpack(">I", saved(page, "#means button:text('PNG')")[16:20]) == (3000,)
    rows = list(csv.DictReader(saved(page, "#save-table").decode("utf-8-sig").splitlines()))
    assert [float(row["mean"]) for row in rows] == pytest.approx(result.records["mean"], abs=1e-4)
    assert (rows[1]["station"], rows[1]["left_out"]) == (f"'{MARKUP}", "excluded")


def test_a_field_week_on_a_phone(show, phone, tmp_path):
    levels = np.repeat([0, 40_000, -9_000, 6], 5)[:, None]
    values = GRAVITY + levels + np.random.default_rng(1).normal(0, 8, (20, 50))
    result = show(phone, table(tmp_path / "week.csv", values, stations=["A", MARKUP, "C", "A"]))
    assert "µGal" not in phone.inner_text(".result")  # no mean across stations
    for occupation in result.occupations:
        assert f"{occupation.mean:.2f}" in phone.inner_text("#occupations")
    assert np.abs(browser.traces(phone, "means")["guarded-lof"]["y"]).max() < 10
    assert any(name.startswith("trend: +") for name in browser.traces(phone, "station-1"))
    assert MARKUP[:8] in phone.text_content("#means")

    assert phone.evaluate("document.documentElement.scrollWidth") == 390
    for mean in ".result", "#occupations td:nth-child(6)", "#groups td:nth-child(4)":
        box = phone.locator(mean).first.bounding_box()
        assert box["x"] + box["width"] <= 390
    assert browser.swipe(phone, "drops") > 50
    assert phone.is_hidden("#drops button:text('Show all')")

    phone.select_option("#occupation-list", "2")
    phone.wait_for_selector("#means .ytitle:text('980\u202f163')")
    assert phone.locator("#groups tbody tr").count() == 5


def test_one_group_has_a_time_axis_of_minutes(show, page, tmp_path):
    show(
        page, table(tmp_path / "one.csv", GRAVITY + np.random.default_rng(2).normal(0, 8, (1, 50)))
    )
    start, end = map(np.datetime64, browser.axis(page, "means", "x")["range"])
    assert end - start > np.timedelta64(5, "m")
    assert "0.00" not in page.inner_text(".columns")


@pytest.mark.parametrize(
    "values", [[5], [np.nan] * 2, [5] * 30, [*range(7), 1e99, 1e300, np.nan]], ids=range(4)
)
def test_degenerate_campaigns_have_reports(show, page, values):
    show(page, np.array(values, float))
    assert page.locator(".attention li").count()
    assert page.locator("#groups tbody tr").count() == 1


def test_a_million_drops_give_a_small_page_that_hides_nothing(show, page, tmp_path):
    rng = np.random.default_rng(0)
    values = recordings.drops(rng, 1_000_000, "clean")
    values -= (rng.random(len(values)) < 0.08) * 10 ** rng.uniform(2, 6, len(values))
    result = show(page, values)
    assert (tmp_path / "page.html").stat().st_size < 15e6

    marks = [
        mark for trace in browser.traces(page, "drops").values() for mark in trace["customdata"]
    ]
    drawn = {100 * (seq - 1) + place - 1 for seq, place in marks}
    assert {*np.argsort(values)[:1000]} <= drawn
    assert {*values.reshape(200, -1).argmin(1) + np.arange(200) * 5000} <= drawn
    flagged = result.records["seq"][result.records["flags"] > 0].tolist()
    assert len(flagged) > 100
    assert browser.traces(page, "means")["flagged"]["x"] == flagged

    page.fill("#wanted", "7777")
    page.press("#wanted", "Enter")
    page.wait_for_selector("#group-name:text('Group 7777')")
    group = next(result.pages(7776))[0]
    assert len(browser.traces(page, "group-drops")["kept"]["x"]) == group.n_kept
    assert listed_rejections(page) == [(drop.drop, drop.reason) for drop in group.rejected]

    page.select_option("#filter", "all groups")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    printed = page.eval_on_selector_all("#groups tbody tr", "all => all.map(r => +r.dataset.seq)")
    assert {*flagged} <= {*printed}
    assert len(printed) < 2 * len(flagged)
