#!/usr/bin/env python3
"""How fast `thresher import` reads CSV, and in how much memory. Needs 1 GB in TMPDIR."""

import re
import tempfile
from pathlib import Path

from common import THRESHER, Measured, hardware, judge, measure

REPEATS = 3


def import_frames(frames: int) -> tuple[int, Measured]:
    """The hits of so many simulated frames, and the run of median time."""
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder, "beam")
        measure(THRESHER, "simulate", prefix, "--frames", frames, "--truth")
        command = (THRESHER, "import", f"{prefix}.hits.csv", "--out", f"{prefix}.mid", "--force")
        run = sorted((measure(*command) for _ in range(REPEATS)), key=lambda run: run.seconds)[REPEATS // 2]
    hits = int(re.findall(r"(\d+) hits", run.output)[0])
    print(f"{hits:>11,} hits  {hits / run.seconds / 1e6:.2f} million hits/s  {run.peak_mb:.1f} MB")
    return hits, run


if __name__ == "__main__":
    print(hardware())
    (_, small), (hits, large) = import_frames(15_000), import_frames(150_000)
    judge(
        {
            "at least 2 million hits a second": hits / large.seconds >= 2e6,
            "ten times the input takes under 1.1 times the memory": large.peak_mb < 1.1 * small.peak_mb,
        }
    )
