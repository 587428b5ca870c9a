import math

import numpy as np
import pytest

from gravimeter.readers import inputs, rows_in_blocks
from gravimeter.readers.batches import Source


@pytest.fixture(params=["by row", "in bulk"])
def read(request, tmp_path, monkeypatch):
    """The drops in a text, and its record. Each test runs row by row, and then with Arrow."""
    monkeypatch.setattr(rows_in_blocks, "FEW_LINES", math.inf if request.param == "by row" else 0)
    monkeypatch.setattr(rows_in_blocks, "SMALLEST_PART", 2)

    def drops_in(text, **given):
        (tmp_path / "a.txt").write_text(text, "utf-8")
        batches = list(inputs.read(tmp_path / "a.txt", given, source := Source("a.txt"), abs))
        return np.concatenate([batch.drops for batch in batches]), source

    return drops_in
