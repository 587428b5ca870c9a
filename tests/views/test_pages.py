import http.client
import json
import re

import numpy as np
import pytest

import gravimeter
from bench import browser, recordings
from bench.rig import GRAVITY, frames
from gravimeter.commands.demo import free_ports

MARKUP = "<img src=x onerror=alert(1)></script>&amp;"


@pytest.fixture
def page():
    if not browser.chromium():
        pytest.skip("no Chromium: install it, or set GRAVIMETER_BROWSER")
    with browser.tab() as opened:
        yield opened


def figures_of(path):
    return json.loads(re.search(r'id="figures">(.*?)</script>', path.read_text("utf-8"))[1])


def test_the_report(run, page, tmp_path):
    values = recordings.drops(np.random.default_rng(0), (12, 100))
    values[3, 40] = GRAVITY - 180_000
    path = recordings.micro_g(tmp_path / "a&lt;b.drop.txt", values)
    run("replay", path, "--report page.html --station", [MARKUP], "--compare")
    browser.open_report(page, tmp_path / "page.html")
    assert (page.errors, page.requested) == ([], [(tmp_path / "page.html").as_uri()])
    assert page.inner_text("h1") == MARKUP
    assert path.name in page.inner_text(".inputs")
    assert not page.locator("img").count()
    assert page.inner_text(".result").startswith(f"{gravimeter.replay(path).mean:.2f} ±")
    assert page.locator(".plot .cartesianlayer").count() == 9

    low, high = page.evaluate("document.querySelector('.plot').layout.yaxis.range")
    assert high - low < 300  # the wild drop is drawn, and has not flattened the rest
    marks = (
        page.locator(".plot").first.locator(".scatterlayer .trace").nth(1).locator(".point").all()
    )
    lowest = max(marks, key=lambda mark: mark.bounding_box()["y"])
    lowest.hover(force=True)
    assert re.search(
        r"[-−]180,00\d.*group 4, drop 41", page.wait_for_selector(".hovertext").text_content()
    )


@pytest.mark.parametrize(
    "content", ["5", "nan\nnan", "5\n" * 30, "1\n2\n3\n4\n5\n6\n7\n1e99\n1e300\nnan"], ids=range(4)
)
def test_degenerate_campaigns_have_reports(run, page, tmp_path, content):
    done = run(
        "replay - --report page.html --out a.csv --drops b.csv --compare", stdin=f"g\n{content}\n"
    )
    browser.open_report(page, tmp_path / "page.html")
    assert page.errors == []
    assert page.locator(".attention li").count()
    assert not done.stderr


def test_a_million_drops_give_a_small_page_that_hides_no_extreme(run, tmp_path):
    rng = np.random.default_rng(0)
    values = recordings.drops(rng, 1_000_000, "clean") - (
        rng.random(1_000_000) < 0.1
    ) * 10 ** rng.uniform(2, 6, 1_000_000)
    (tmp_path / "big.txt").write_text("\n".join(map("{:.3f}".format, values.tolist())))
    run("replay big.txt --report page.html")
    assert (tmp_path / "page.html").stat().st_size < 15e6
    drawn = {x for trace in figures_of(tmp_path / "page.html")[0]["data"][1:] for x in trace["x"]}
    assert {*np.argsort(values)[:1000] + 1} <= drawn
    assert {*values.reshape(200, -1).argmin(1) + np.arange(200) * 5000 + 1} <= drawn


def test_the_live_page(spawn, page, pty, serve):
    service, subscriber = serve(pty.path, "--station", [MARKUP], "--silence 2")
    lines = frames(recordings.drops(np.random.default_rng(0), (3, 40)))
    pty.write(lines[:40])
    subscriber.until("group")
    url = spawn("watch", service.endpoint, "--web --port 0").stderr.readline().split()[-1]
    page.goto(url)
    page.wait_for_selector("#groups tbody tr")
    pty.write(lines[40:80])
    page.wait_for_selector(f"#groups td:text('{subscriber.until('group')['mean']:.2f}')")
    page.wait_for_selector(".plot .point")
    page.wait_for_selector("#banner.warning:text('silent')")
    assert MARKUP in page.inner_text("#facts")
    assert not page.locator("img").count()

    service.kill()
    page.wait_for_selector("#banner.alarm:text('service is gone')")
    service.start()
    subscriber.until("status", link="up", drops=0)
    pty.write(lines[80:])
    page.wait_for_selector("#groups tbody tr:nth-child(3)")
    page.wait_for_selector("#banner.ok")
    assert page.errors == []
    assert all(address.startswith(url) for address in page.requested)


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8556", 200),
        ("127.0.0.1", 200),
        ("other.example", 403),
        ("localhost.other.example:80", 403),
    ],
)
def test_the_live_page_refuses_foreign_hosts(spawn, host, status):
    url = (
        spawn("watch", f"tcp://127.0.0.1:{free_ports(2)}", "--web --port 0")
        .stderr.readline()
        .split()[-1]
    )
    connection = http.client.HTTPConnection(url.split("/")[2])
    connection.request("GET", "/state", headers={"Host": host})
    assert connection.getresponse().status == status
    connection.close()
