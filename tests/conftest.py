import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from bench import rig

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent


def pytest_sessionstart(session):
    """Compile once, before the workers and their services each would."""
    if not hasattr(session.config, "workerinput"):
        warm = "import gravimeter as g; x = [1, 2, 4]; g.replay(x, method='lof-2d'); g.lof(x, 1)"
        subprocess.run([sys.executable, "-c", warm], check=True)


@pytest.fixture
def reference():
    return ROOT / "tests" / "reference"


@pytest.fixture
def pecny():
    path = ROOT.parent / "shared" / "data" / "fg5-pecny" / "494_GLA_AD.drop.txt"
    if not path.exists():
        pytest.skip("the real FG5 campaign is not beside this checkout")
    return path


@pytest.fixture
def run(tmp_path):
    """Run the command in the test's folder, and check its exit status."""

    def command(*arguments, status=0, stdin=None):
        done = subprocess.run(
            rig.command(*arguments),
            cwd=tmp_path,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=rig.PATIENCE,
            env={**os.environ, "PYTHONUTF8": "1"},
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert status in (None, done.returncode), done.stderr
        return done

    return command


@pytest.fixture
def spawn(tmp_path):
    """Start the command in the background; it is killed after the test."""
    started = []

    def command(*arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        started.append(
            subprocess.Popen(rig.command(*arguments), cwd=tmp_path, **{**pipes, **options})
        )
        return started[-1]

    yield command
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def pty(tmp_path):
    if os.name != "posix":
        pytest.skip("needs a pty")
    cable = rig.Pty(tmp_path / "port")
    yield cable
    cable.unplug()


@pytest.fixture
def serve(tmp_path):
    """Start a service. Return it and a plain subscriber, once its status matches `until`."""
    started = []

    def start(source, *options, until=None, **more):
        service = rig.Service(tmp_path, source, *options, **more)
        subscriber = rig.Subscriber(service.endpoint)
        started.append((service, subscriber))
        if until != {}:
            subscriber.until("status", **(until or {"link": "up", "ready": True}))
        return service, subscriber

    yield start
    for service, subscriber in started:
        service.kill()
        subscriber.socket.close()
        assert "Traceback" not in service.log, service.log
