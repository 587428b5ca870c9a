"""The cache is tried on one-line kernels, which compile at once."""

import os
import subprocess
import sys

import numpy as np
import pytest

from gravimeter_kernels.cache import NotCached, only_loading
from gravimeter_kernels.compiler import borrowed, entry

KERNEL = """
import logging
from gravimeter_kernels.compiler import entry
from callee import (
    factor,
)
logging.basicConfig(level=logging.INFO)

@entry
def scale(x):
    return factor() * x

print(scale(21))
"""
CALLEE = """
from gravimeter_kernels.compiler import inner
import constants

@inner
def factor():
    return constants.FACTOR
"""


@pytest.fixture
def compiles(tmp_path):
    """Run the kernel in a new process. Return whether it had to be compiled."""
    for name, text in ("kernel", KERNEL), ("callee", CALLEE), ("constants", "FACTOR = 2"):
        (tmp_path / f"{name}.py").write_text(text)

    def start(expected=42, before=None, **environment):
        cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_DEBUG_CACHE": "1"}
        done = subprocess.run(
            [sys.executable, "-B", tmp_path / "kernel.py"],
            env={**os.environ, **cache, **environment},
            capture_output=True,
            text=True,
            preexec_fn=before,
        )
        assert done.stdout.splitlines()[-1:] == [str(expected)], done.stderr
        assert ("compiling" in done.stderr) == ("data loaded" not in done.stdout)
        return "compiling" in done.stderr

    return start


def test_a_damaged_cache_is_made_anew(compiles, tmp_path):
    assert compiles()
    damages = {"*.nbi": lambda data: b"", "*.nbc": lambda data: data[:300] + bytes(8) + data[308:]}
    for pattern, damage in damages.items():
        [path] = (tmp_path / "cache").rglob(pattern)
        path.write_bytes(damage(path.read_bytes()))
        assert compiles()
    assert not compiles()


def test_an_edit_to_what_a_kernel_imports_compiles_it_again_and_no_other_does(compiles, tmp_path):
    assert compiles()
    (tmp_path / "constants.py").write_text("FACTOR = 3")
    assert compiles(63)
    (tmp_path / "unrelated.py").write_text("import constants")
    assert not compiles(63)
    assert len(list((tmp_path / "cache").iterdir())) == 1


def test_runs_where_no_cache_can_be_written(compiles, tmp_path):
    for name in "__pycache__", "blocked":  # a file in a folder's place stops root too
        (tmp_path / name).touch()
    nowhere = dict.fromkeys(
        ["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], str(tmp_path / "blocked" / "x")
    )
    assert compiles(**nowhere)


def test_runs_on_a_disk_that_is_full(compiles):
    resource = pytest.importorskip("resource")
    assert compiles(before=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)))
    assert compiles()


def test_compiling_can_be_left_to_another_process(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))

    def fill(table):
        borrowed(table)[1][2] = 7

    table = np.zeros((2, 3))
    with only_loading(), pytest.raises(NotCached):
        entry(fill)(table)
    entry(fill)(table)
    with only_loading():
        entry(fill)(table)
    assert table.tolist() == [[0, 0, 0], [0, 0, 7]]
