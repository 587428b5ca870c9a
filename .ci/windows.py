"""What must work on Windows. .ci/check-windows runs this under Wine, in an empty folder."""

import contextlib
import itertools
import json
import os
import sqlite3
import subprocess
import tempfile
import time
from pathlib import Path

import gravimeter
from bench import rig
from gravimeter.commands.demo import free_ports
from gravimeter.store.files import uri

rig.PATIENCE = 300.0  # s; compiling is slow under Wine
SHARE = Path(r"\\server\share")


def run(*arguments, status=0):
    done = subprocess.run(
        rig.command(*arguments), input=b"", capture_output=True, timeout=rig.PATIENCE
    )
    printed = (done.stdout + done.stderr).decode(errors="replace")
    assert done.returncode == status, printed
    assert "Traceback" not in printed, printed
    return printed


@contextlib.contextmanager
def serving(folder, source, *options):
    folder.mkdir(exist_ok=True)
    service = rig.Service(folder, source, *options)
    try:
        yield service
    finally:
        service.kill()
        print(service.log_path.read_bytes().decode("ascii", "backslashreplace"))


def published(service, count, **options):
    groups = gravimeter.subscribe(service.endpoint, timeout=rig.PATIENCE, **options)
    with contextlib.closing(groups):
        return [group.mean for group in itertools.islice(groups, count)]


def means(path):
    return [group.mean for group in gravimeter.replay(path).groups]


def a_cold_service_that_replies():
    source = f"socket://127.0.0.1:{free_ports(1)}"
    with serving(Path("Pecný 2017"), source, "--reply") as service:
        run("simulate --to", source, "--reply --groups 3 --speed 0 --start 2020-01-01")
        assert published(service, 3) == means(service.store)
        assert "compiling" in service.log_path.read_text(errors="replace")
        run("occupy Ridge --store", service.store)


def the_demo():
    assert run("demo --groups 3").count(" bad") == 3


def keys_a_store_on_a_share_and_a_configuration_from_powershell():
    run("keys keys office")
    run("keys others stranger")
    Path("others/clients/stranger/server.key").write_bytes(Path("keys/server.key").read_bytes())
    Path("a.toml").write_text(run("config print --keys keys"), "utf-16")
    source = f"socket://127.0.0.1:{free_ports(1)}"
    with serving(Path(tempfile.mkdtemp(dir=SHARE)), source, "--config a.toml") as service:
        run("simulate --to", source, "--groups 2 --speed 0 --start 2020-01-01")
        assert published(service, 2, keys="keys/clients/office") == means(service.store)
        run("status", service.endpoint, "--keys others/clients/stranger --timeout 2", status=1)
        # Wine resolves the share to a drive letter, so give SQLite the UNC form directly too.
        with contextlib.closing(sqlite3.connect(uri(service.store, "mode=ro"), uri=True)) as store:
            assert store.execute("SELECT count(*) FROM drops").fetchone()[0] >= 100


def following_a_file():
    run("simulate --out whole.csv --groups 4")
    content, growing = Path("whole.csv").read_bytes(), Path("growing.csv")
    half = len(content) // 2 + 7  # in the middle of a line
    growing.write_bytes(content[:half])
    with serving(Path("following"), growing) as service:
        published(service, 1)
        with growing.open("ab") as file:
            file.write(content[half:])
        assert published(service, 4) == means("whole.csv")
        growing.rename("archived.csv")  # which Windows refuses while a reader holds it


def a_report_and_an_output_that_is_open_elsewhere():
    run("simulate --out week.csv --week --tide --latitude 45 --longitude 10")
    replay = "replay week.csv --tide --latitude 45 --longitude 10 --out groups.csv"
    assert len(json.loads(run(replay, "--json --report week.html"))["occupations"]) == 6
    assert "<html" in Path("week.html").read_text("utf-8")
    with Path("groups.csv").open("r+b"):  # as Excel holds it
        assert "another program" in run(replay, status=1)


if __name__ == "__main__":
    os.environ["NUMBA_CACHE_DIR"] = str(Path("cache").resolve())
    for check in (
        a_cold_service_that_replies,
        the_demo,
        keys_a_store_on_a_share_and_a_configuration_from_powershell,
        following_a_file,
        a_report_and_an_output_that_is_open_elsewhere,
    ):
        started = time.monotonic()
        check()
        print(f"passed in {time.monotonic() - started:.0f} s: {check.__name__}")
