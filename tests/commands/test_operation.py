import itertools
import json
import re
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import psutil
import pytest

from bench.recordings import drops
from bench.rig import PATIENCE, frames
from gravimeter import config, settings
from gravimeter.commands.demo import free_ports

SYSTEMD = Path(__file__).parents[2] / "systemd"


def test_the_printed_configuration_reads_back_and_options_override_it(run, tmp_path):
    (tmp_path / "a.toml").write_text(
        run("config print --source", 'COM"3', "--k 7 --budget", ["a b=1"]).stdout, "utf-8"
    )
    assert "is valid" in run("config check a.toml").stdout
    again = tomllib.loads(run("config print --config a.toml --k 9").stdout)
    assert (again["service"], again["rejection"], again["campaign"]) == (
        {"source": 'COM"3'},
        {"k": 9},
        {"budget": {"a b": 1}},
    )


def test_every_commented_example_is_a_valid_setting():
    document = tomllib.loads(re.sub(r"(?m)^# (\w+ = )", r"\1", config.render(settings.Settings())))
    given = {name: value for section in document.values() for name, value in section.items()}
    assert given.keys() == settings.declared().keys()
    assert settings.build(given).station.gradient == -3.086


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("[rejection]\ntreshold = 2", "did you mean 'threshold'"),
        ("[servce]", "did you mean 'service'"),
        ("k = 3", "belongs in the section [rejection]"),
        ("[service]\nbaud = true", "baud cannot be"),
        ("[service]\nsource = 'ftp://x'", "source cannot be"),
        ("[station]\ntide = true", "tide needs latitude"),
        ("[input]\ntime_zone = 'Mars'", "time_zone cannot be"),
        ("[service", "line 1"),
    ],
)
def test_the_check_names_the_mistake(run, tmp_path, content, words):
    (tmp_path / "a.toml").write_text(content + "\n")
    assert words in run("config check a.toml", status=2).stderr


def test_status_fails_when_the_link_or_the_service_is_down(run, pty, serve):
    service, subscriber = serve(pty.path)
    assert json.loads(run("status", service.endpoint, "--json").stdout)["link"] == "up"
    assert "no drop has come" in run("status", service.endpoint, "--max-age 0.01", status=1).stderr
    pty.unplug()
    subscriber.until("status", link="down")
    assert "link is down" in run("status", service.endpoint, status=1).stdout
    service.stop()
    assert (
        "no service answered" in run("status", service.endpoint, "--timeout 0.3", status=1).stderr
    )


def test_watch_prints_one_line_a_group_when_piped(spawn, pty, serve):
    service, subscriber = serve(pty.path)
    lines = frames(drops(np.random.default_rng(0), (2, 30)))
    pty.write(lines[:30])
    watcher = spawn("watch", service.endpoint)
    for sent in [], lines[30:]:
        pty.write(sent)
        assert f"{subscriber.until('group')['mean']:.2f}" in watcher.stdout.readline()


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["replay", "--help"],
        ["status", "--timeout", "0.1"],
        ["watch", "--web", "--port", "0"],
        ["watch"],
    ],
)
def test_light_commands_do_not_import_numba(arguments):
    endpoint = [f"tcp://127.0.0.1:{free_ports(2)}"] * ("--help" not in arguments)
    command = [sys.executable, "-X", "importtime", "-m", "gravimeter", *arguments, *endpoint]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        lines = itertools.takewhile(lambda line: line.startswith("import time"), process.stderr)
        imports = "".join(lines)
        process.kill()
    assert "gravimeter.commands" in imports
    assert "numba" not in imports


def test_the_demo_shows_groups_and_ends(spawn):
    printed, _ = (demo := spawn("demo --groups 3")).communicate(timeout=PATIENCE)
    ours, theirs = map(float, printed.split("RMS")[1].split())
    assert demo.returncode == 0
    assert printed.count(" bad") == 3
    assert ours < theirs


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_the_demo_leaves_nothing_running(spawn, ending):
    demo = spawn("demo", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    next(line for line in demo.stdout if " bad" in line)
    children = psutil.Process(demo.pid).children(recursive=True)
    demo.send_signal(getattr(signal, ending))
    demo.wait(PATIENCE)
    alive = psutil.wait_procs(children, 5)[1]
    assert len(children) == 2
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
@pytest.mark.parametrize("name", ["gravimeter.service", "gravimeter@a10.service"])
def test_the_units_are_valid_and_hardened(tmp_path, name):
    unit, text = tmp_path / name, (SYSTEMD / name.replace("a10", "")).read_text()
    unit.write_text(text.replace("/opt/gravimeter/bin/gravimeter", sys.executable))
    verified = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (verified.returncode, verified.stdout + verified.stderr) == (0, "")
    subprocess.run(
        ["systemd-analyze", "security", "--offline=true", "--threshold=20", unit],
        check=True,
        capture_output=True,
    )
    assert re.search("(?m)^After=.*modprobe@usbserial.*modprobe@cdc_acm", text)


def test_the_template_differs_from_the_unit_only_in_its_files(run):
    single, template = (
        {line for line in (SYSTEMD / name).read_text().splitlines() if not line.startswith("#")}
        for name in ("gravimeter.service", "gravimeter@.service")
    )
    differing = {line.partition("=")[0] for line in single ^ template}
    assert differing == {"Description", "ExecStart", "StateDirectory", "Environment"}
    assert "is valid" in run("config check", SYSTEMD / "gravimeter.toml").stdout
