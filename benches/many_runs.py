#!/usr/bin/env python3
"""How the time of `merge` and `runs` grows with the number of runs."""

import statistics
from pathlib import Path

from common import THRESHER, Table, Word, cpu, judge, measure, running, scratch

FEW, MANY = 500, 5_000
REPEATS = 3


def store(folder: Path, runs: int) -> None:
    """A node stores so many runs of one frame in FOLDER/kept."""
    folder.mkdir()
    table, ring = folder / "hits.csv", folder / "ring"
    table.write_text("run,frame,layer,x,y,z\n" + "".join(f"{run + 1},0,0,23.3,0,0\n" for run in range(runs)))
    (folder / "in").mkdir()
    measure(THRESHER, "import", table, "--out", folder / "in/hits.mid", "--chunk-bytes", 4096)
    node = ("run", "--ring", ring, "--out", folder / "kept", "--chunk-bytes", 4096, *cpu())
    with running(THRESHER, *node, ready="running on"):
        measure(THRESHER, "feed", folder / "in", "--ring", ring)


def commands(folder: Path) -> dict[str, tuple[Word, ...]]:
    (folder / "merged").mkdir()
    return {
        "merge": ("merge", folder / "kept", "--out", folder / "merged/all.mid", "--force"),
        "runs, of an output folder": ("runs", folder / "kept"),
        "runs, of recordings alone": ("runs", folder / "merged"),
    }


if __name__ == "__main__":
    table = Table()
    with scratch("/dev/shm") as top:
        for count in (FEW, MANY):
            store(top / str(count), count)
        few, many = commands(top / str(FEW)), commands(top / str(MANY))
        for name in few:
            turns = [[measure(THRESHER, *size[name]).seconds for size in (few, many)] for _ in range(REPEATS)]
            short, long = (statistics.median(seconds) for seconds in zip(*turns, strict=True))
            table.row(f"{name}: {MANY} runs", long, "s")
            table.row(f"{name}: that over {FEW} runs", long / short, "times", most=15)
    judge(table.targets)
