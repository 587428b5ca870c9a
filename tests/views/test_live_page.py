import collections
import csv
import http.client
import sys
import time

import numpy as np
import pytest

from bench import browser
from bench.rig import GRAVITY, PATIENCE, START, frame, frames
from gravimeter.commands.demo import free_ports

MARKUP = "<img src=x onerror=alert(1)></script>&amp;"


@pytest.fixture
def watch(spawn):
    """Start `watch --web`. Gives the page's address."""
    return lambda endpoint: spawn("watch", endpoint, "--web --port 0").stderr.readline().split()[-1]


def drawn_verdicts(page, figure="drops"):
    drawn = browser.traces(page, figure).items()
    return {tuple(key): name for name, trace in drawn for key in trace.get("customdata", [])}


def wait_for_verdicts(page, count, provisional):
    """Until the figure has so many drops, and so many of them provisional."""
    deadline = time.monotonic() + PATIENCE / 3
    while time.monotonic() < deadline:
        stamp = page.get_attribute("body", "data-drawn")
        verdicts = drawn_verdicts(page)
        if (len(verdicts), sum("provisional" in name for name in verdicts.values())) == (
            count,
            provisional,
        ):
            return verdicts
        page.wait_for_selector(f"body[data-drawn]:not([data-drawn='{stamp}'])")
    raise TimeoutError(verdicts)


def stored_verdicts(run, store, folder):
    run("replay", store, "--drops drops.csv")
    places, verdicts = collections.Counter(), {}
    with (folder / "drops.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            places[seq := int(row["seq"])] += 1
            verdicts[seq, places[seq]] = f"rejected: {row['reason']}" if row["reason"] else "kept"
    return verdicts


def test_the_drawn_verdicts_are_the_stores(run, watch, page, pty, serve, tmp_path):
    rng, clock = np.random.default_rng(0), iter(range(0, 10**6, 10))

    def lines(group, numbers, size=60, shifted=()):
        values = GRAVITY + rng.normal(0, 8, len(numbers))
        values[list(shifted)] += 215
        drops = zip(numbers, values, strict=True)
        return [frame(group, number, size, START + next(clock), value) for number, value in drops]

    service, subscriber = serve(pty.path, "--group-size 60 --silence 3")
    # The burst comes first, so its provisional verdicts are the reverse of the final ones.
    pty.write(lines(1, range(1, 61), shifted=range(20)) + lines(2, range(1, 31), shifted=[25]))
    subscriber.until("drop", group=2, drop=30)
    page.goto(watch(service.endpoint))
    page.wait_for_selector("#groups tbody tr")
    subscriber.groups(2)  # by the silence; the rest is a continuation
    pty.write(lines(2, range(31, 61), shifted=[3]))
    pty.write(lines(1, [*range(1, 11), 10, *range(11, 61)], shifted=[9, 40]))  # numbered anew
    pty.write(lines("", [""] * 60, "", shifted=range(18)))
    subscriber.groups(5)
    drawn = wait_for_verdicts(page, 240, provisional=0)
    stored = stored_verdicts(run, service.store, tmp_path)
    assert drawn == stored
    assert drawn[1, 1] == drawn[5, 1] == "rejected: step"
    assert (drawn[4, 10], drawn[4, 40]) == ("kept", "rejected: lof")
    hovers = [
        text for trace in browser.traces(page, "drops").values() for text in trace["hovertext"]
    ]
    assert not any("null" in text or "NaN" in text for text in hovers)

    page.click("#groups tr[data-seq='1']")
    page.wait_for_selector("#group-name:text-is('Group 1')")
    assert page.locator("#rejected tbody tr").count() == sum(
        verdict != "kept" for (seq, _), verdict in stored.items() if seq == 1
    )


def test_the_live_page(watch, page, pty, serve):
    service, subscriber = serve(pty.path, "--station", [MARKUP], "--target-uncertainty 0.01")
    values = GRAVITY + np.random.default_rng(0).normal(0, 8, (222, 25))
    values[220, 5:13] += 215
    lines = frames(values)
    page.goto(watch(f"tcp://127.0.0.1:{free_ports(2)}"))
    assert "No drop has come yet" in page.wait_for_selector("#drops.empty").inner_text()

    pty.write(lines[:-45])
    status = subscriber.until("status", seq=220, open_drops=5)
    page.goto(watch(service.endpoint))
    wait_for_verdicts(page, 11 * 25 + 5, provisional=5)
    assert page.inner_text("h1") == MARKUP
    assert not page.locator("img").count()
    assert f"{status['occupation']['mean']:.2f} ±" in page.inner_text("#occupation")
    assert "Target: 0.01 µGal, not reached" in page.inner_text("#occupation")

    page.fill("#wanted", "3")  # from long before the groups in the table
    page.press("#wanted", "Enter")
    page.wait_for_selector(f"#group-facts dd:text('{subscriber.seen['group'][2]['mean']:.2f}')")

    browser.zoom(page, "drops", (0.5, 0.3), (0.9, 0.6))
    before = [browser.axis(page, "drops", name)["range"] for name in "xy"]
    page.locator("#groups tbody td:nth-child(4)").first.select_text()
    selected = page.evaluate("getSelection().toString()")
    pty.write(lines[-45:-25])
    page.wait_for_selector("#last-group .disturbed")
    page.wait_for_selector("#groups tr.flagged")
    assert [browser.axis(page, "drops", name)["range"] for name in "xy"] == before
    assert page.locator("#drops .point").count() > 10
    assert page.evaluate("getSelection().toString()") == selected != ""

    service.kill()
    page.wait_for_selector("#banner.alarm strong:text('service is gone')")
    assert page.locator("#instrument dd").all_text_contents() == ["unknown"] * 3
    service.start()
    subscriber.until("status", link="up", drops=0, ready=True)
    pty.write(lines[-25:])
    page.wait_for_selector("#groups tr[data-seq='222']")
    page.wait_for_selector("#banner.ok")
    assert all(name.startswith(("blob:", "http://127.0.0.1:")) for name in page.requested)


def test_the_demo_on_a_phone(spawn, phone, monkeypatch):
    monkeypatch.setenv("BROWSER", f"{sys.executable} -c pass %s")
    port = free_ports(1)
    demo = spawn(f"demo --web --port {port} --groups 2")
    assert demo.stderr.readline().split()[-1] == f"http://127.0.0.1:{port}/"
    phone.goto(f"http://127.0.0.1:{port}/")
    phone.wait_for_selector("#banner.finished", timeout=1000 * PATIENCE)
    assert demo.wait(PATIENCE) == 0
    phone.wait_for_selector("#groups tbody tr:nth-child(2)")
    phone.wait_for_selector("#group-name:text('Group 2')")
    assert "simulation" in phone.inner_text("header").lower()
    assert {"the truth", "one-pass 3σ"} <= {*browser.traces(phone, "means")}

    assert phone.evaluate("document.documentElement.scrollWidth") == 390
    assert browser.swipe(phone, "means") > 50
    assert phone.locator("#banner.finished").bounding_box()["y"] == 0


def test_the_live_page_refuses_foreign_hosts(watch):
    address = watch(f"tcp://127.0.0.1:{free_ports(2)}").split("/")[2]
    for host, status in [
        ("localhost:8556", 200),
        ("127.0.0.1", 200),
        ("other.example", 403),
        ("localhost.other.example:80", 403),
    ]:
        connection = http.client.HTTPConnection(address)
        connection.request("GET", "/state", headers={"Host": host})
        assert connection.getresponse().status == status
        connection.close()
