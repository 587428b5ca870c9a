"""python -m bench.speed [PART ...] [--drops 20000000]"""

import argparse
import os
import platform
import tempfile
from pathlib import Path

import numpy as np

from bench.speed import corrections, files, library, readers, service, starting

PARTS = {
    "library": library.rows,
    "service": service.rows,
    "replay": files.replay_rows,
    "paths": files.path_rows,
    "corrections": corrections.rows,
    "readers": readers.rows,
    "screen": files.screen_rows,
    "start": starting.rows,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
parser.add_argument("--drops", type=int, default=20_000_000, help="in the large CSV")
options = parser.parse_args()
print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
for name in options.parts or PARTS:
    print(
        f"\n## {name}\n\n| What | gravimeter | Peer | Its figure | Ratio |\n|---|--:|---|--:|--:|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for row in PARTS[name](np.random.default_rng(), Path(folder), options):
            print(row, flush=True)
