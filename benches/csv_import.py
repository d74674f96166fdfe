#!/usr/bin/env python3
"""How fast `thresher import` reads CSV, and in how much memory. Needs 1 GB in TMPDIR."""

import re
import time
from dataclasses import replace
from pathlib import Path

from common import THRESHER, Measured, Process, Table, Word, judge, measure, scratch

REPEATS = 3


def measure_small(*command: Word) -> Measured:
    """The usual peak of memory is never under that of the parent, and Python takes more than an import."""
    process, peak_kib = Process(*command), 0
    while found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.child.pid}/status").read_text()):
        peak_kib = int(found[1])
        time.sleep(0.005)
    return replace(process.wait(), peak_mb=peak_kib * 1024 / 1e6)


def import_frames(frames: int) -> Measured:
    """The run of median time, on so many simulated frames."""
    with scratch() as folder:
        measure(THRESHER, "simulate", folder / "beam", "--frames", frames, "--truth")
        command = (THRESHER, "import", folder / "beam.hits.csv", "--out", folder / "beam.mid", "--force")
        return sorted((measure_small(*command) for _ in range(REPEATS)), key=lambda run: run.seconds)[REPEATS // 2]


if __name__ == "__main__":
    table, small, large = Table(), import_frames(15_000), import_frames(150_000)
    millions = int(re.findall(r"(\d+) hits", large.output)[0]) / 1e6
    table.row(f"import of {millions:.1f} million hits", millions / large.seconds, "million hits/s", least=2)
    table.row("peak memory", large.peak_mb, "MB")
    table.row("that over the peak for a tenth of the hits", large.peak_mb / small.peak_mb, "times", most=1.1)
    judge(table.targets)
