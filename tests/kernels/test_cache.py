"""The cache is tried on a one-line kernel, which compiles at once."""

import os
import subprocess
import sys

import pytest

KERNEL = """
import logging
from gravimeter_kernels.compiler import entry
logging.basicConfig(level=logging.INFO)

@entry
def double(x):
    return 2 * x

print(double(21))
"""


@pytest.fixture
def compiles(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)

    def start(**environment):
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache"), **environment}
        done = subprocess.run(
            [sys.executable, tmp_path / "kernel.py"],
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.stdout == "42\n", done.stderr
        return "compiling" in done.stderr

    return start


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:300] + bytes(2000) + data[2300:]]
)
def test_a_damaged_cache_is_made_anew(compiles, tmp_path, pattern, damage):
    assert compiles()
    for path in (tmp_path / "cache").rglob(pattern):
        path.write_bytes(damage(path.read_bytes()))
    assert compiles()
    assert not compiles()


def test_runs_where_no_cache_can_be_written(compiles, tmp_path):
    for name in "__pycache__", "blocked":  # a file in a folder's place stops root too
        (tmp_path / name).touch()
    nowhere = dict.fromkeys(
        ["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], str(tmp_path / "blocked" / "x")
    )
    assert compiles(**nowhere)
