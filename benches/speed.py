#!/usr/bin/env python3
"""The speed of every backend, preset, SIMD level and thread count on Geant4 beam frames, as whole processes."""

import argparse
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from common import THRESHER, Word, cpu, hardware, judge, measure, read_json, scratch
from geant4_samples import add_library, pile_up

FRAMES = 200_000
LEAST_RATIO = {"avx512": 40, "avx2": 20}


@dataclass
class Bench:
    folder: Path
    repeats: int

    def replay(self, inputs: list[Path], *flags: Word) -> list[float]:
        """Millions of frames a second, MB a second, latencies in ms, and peak MB."""
        out: list[Word] = [] if "--no-selection" in flags else ["--out", self.folder / "kept.mid"]
        run = measure(THRESHER, "replay", *inputs, *out, "--summary", self.folder / "run.json", "--force", *flags)
        summary = read_json(self.folder / "run.json")
        latency = summary["latency_ms"]["judged"]
        rates = [summary["frames"] / run.seconds / 1e6, summary["bytes"] / run.seconds / 1e6]
        return [*rates, latency["median"], latency["p99"], latency["max"], run.peak_mb]

    def row(self, name: str, sample: Path, *flags: Word) -> None:
        """Each run is about two seconds long, so that starting the process does not count for much."""
        passes = max(1, round(2e6 * self.replay([sample], *flags)[1] / sample.stat().st_size))
        runs = [self.replay([sample] * passes, *flags) for _ in range(self.repeats)]
        frames, megabytes, *latencies, peak = map(median, zip(*runs, strict=True))
        chunk = " / ".join(f"{latency:.1f}" for latency in latencies)
        print(f"| {name} | {frames:.3f} | {megabytes:.0f} | {chunk} | {peak:.0f} |", flush=True)


def works(sample: Path, *flags: str) -> bool:
    trial = subprocess.run(
        [THRESHER, "replay", sample, "--no-selection", *flags], capture_output=True, text=True, check=False
    )
    if trial.returncode != 0:
        print(f"not measured: {trial.stderr.strip()}")
    return trial.returncode == 0


def against_baseline(bench: Bench, sample: Path, baseline: Path, levels: list[str]) -> dict[str, bool]:
    """The two take turns, so that both meet the same state of the machine."""
    ratios: dict[str, list[float]] = {level: [] for level in levels if level in LEAST_RATIO}
    for _ in range(bench.repeats):
        slow = FRAMES / measure(baseline, sample).seconds / 1e6
        print(f"baseline: {1e6 * slow:.0f} frames/s", flush=True)
        for level, found in ratios.items():
            found.append(bench.replay([sample] * 10, *cpu("--simd", level))[0] / slow)
    return {
        f"{level}, one thread: {median(found):.1f} x the baseline, at least {LEAST_RATIO[level]}": median(found)
        >= LEAST_RATIO[level]
        for level, found in ratios.items()
    }


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    add_library(flags)
    flags.add_argument("--repeats", type=int, default=3, help="a figure is the median of so many")
    flags.add_argument("--baseline", type=Path, help="a scalar program that runs the thesis' algorithm on a raw dump")
    options = flags.parse_args()
    cores = len(os.sched_getaffinity(0))

    with scratch() as folder:
        bench = Bench(folder, options.repeats)
        beam = pile_up(options.library, folder / "beam", FRAMES)
        short = pile_up(options.library, folder / "short", FRAMES // 5)
        levels = [level for level in ("avx512", "avx2", "portable") if works(short, "--simd", level)]
        has_gpu = works(short, "--backend", "cuda")

        print(hardware())
        print("| | M frames/s | MB/s | chunk latency, ms: median / 99 % / most | peak MB |\n|---|---|---|---|---|")
        for preset in ("default", "thesis", "commissioning"):
            chosen = ["--preset", preset]
            for level in levels:
                sample = short if level == "portable" else beam
                bench.row(f"{preset}, cpu {level}, 1 thread", sample, *cpu("--simd", level, *chosen))
            for threads in sorted({min(2**power, cores) for power in range(1, cores.bit_length() + 1)} - {1}):
                bench.row(f"{preset}, cpu {levels[0]}, {threads} threads", beam, *cpu(*chosen, threads=threads))
            bench.row(f"{preset}, reference, 1 thread", short, "--backend", "reference", "--threads", 1, *chosen)
            if has_gpu:
                bench.row(f"{preset}, cuda", beam, "--backend", "cuda", *chosen)
        bench.row("the pipeline with no selection", beam, *cpu("--no-selection"))
        for rate in (0.5, 2, 4, 10):
            sample = pile_up(options.library, folder / "rate", int(FRAMES / 2 / rate), "--rate", rate * 1e8)
            bench.row(f"{rate} x 10^8 muons/s, cpu {levels[0]}, 1 thread", sample, *cpu())

        print(measure(THRESHER, "profile", beam, "--backend", "cpu").output)
        if options.baseline is None:
            print("the targets are ratios to a baseline, and none was given")
        else:
            judge(against_baseline(bench, beam, options.baseline, levels))


if __name__ == "__main__":
    main()
