#!/usr/bin/env python3
"""The speed of every backend, preset, SIMD level and thread count on Geant4 beam frames, as whole processes."""

import argparse
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from common import THRESHER, Word, cpu, hardware, judge, measure, read_json, scratch
from geant4_samples import add_library, pile_up, stream

FRAMES = 200_000
MIN_RATIO = {("default", "avx512"): 40, ("default", "avx2"): 30, ("pixels", "avx512"): 30, ("pixels", "avx2"): 22}


@dataclass
class Bench:
    folder: Path
    repeats: int

    def replay(self, inputs: list[Word], *flags: Word) -> list[float]:
        """Millions of frames a second, MB a second, latencies in ms, and peak MB."""
        out: list[Word] = [] if "--no-selection" in flags else ["--out", self.folder / "kept.mid"]
        run = measure(THRESHER, "replay", *inputs, *out, "--summary", self.folder / "run.json", "--force", *flags)
        summary = read_json(self.folder / "run.json")
        latency = summary["latency_ms"]["judged"]
        rates = [summary["frames"] / run.seconds / 1e6, summary["bytes"] / run.seconds / 1e6]
        return [*rates, latency["median"], latency["p99"], latency["max"], run.peak_mb]

    def row(self, name: str, sample: Word, *flags: Word) -> None:
        """Each run is about two seconds long, so that starting the process does not count for much."""
        passes = max(1, round(2e6 * self.replay([sample], *flags)[1] / Path(str(sample)).stat().st_size))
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


def against_baseline(
    bench: Bench, samples: dict[str, list[Word]], baseline: Path, levels: list[str]
) -> dict[str, bool]:
    """They take turns, so that all meet the same state of the machine. The baseline runs on the points."""
    ratios: dict[tuple[str, str], list[float]] = {case: [] for case in MIN_RATIO if case[1] in levels}
    for _ in range(bench.repeats):
        slow = FRAMES / measure(baseline, samples["default"][0]).seconds / 1e6
        print(f"baseline: {1e6 * slow:.0f} frames/s", flush=True)
        for (preset, level), found in ratios.items():
            sample, *flags = samples[preset]
            found.append(bench.replay([sample] * 5, *cpu("--simd", level, *flags))[0] / slow)
    targets = {}
    for (preset, level), found in ratios.items():
        ratio, least = median(found), MIN_RATIO[preset, level]
        targets[f"{preset}, {level}, one thread: {ratio:.1f} x the baseline, at least {least}"] = ratio >= least
    return targets


def against_release(samples: dict[str, list[Word]], release: Path, levels: list[str], repeats: int) -> dict[str, bool]:
    """They take turns. Raw hits are to be twice as fast as in version 0.1, and points no slower."""
    targets = {}
    for name, (sample, *flags) in samples.items():
        for level in (level for level in levels if level != "portable"):
            words: list[Word] = ["replay", *[sample] * 3, *cpu("--simd", level, *flags)]
            ratios = [measure(release, *words).seconds / measure(THRESHER, *words).seconds for _ in range(repeats)]
            ratio, least = median(ratios), 1 if name == "points" else 2
            targets[f"{name}, {level}, one thread: {ratio:.2f} x the release, at least {least}"] = ratio >= least
    return targets


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    add_library(flags)
    flags.add_argument("--repeats", type=int, default=3, help="a figure is the median of so many")
    flags.add_argument("--baseline", type=Path, help="a scalar program that runs the thesis' algorithm on a raw dump")
    flags.add_argument("--release", type=Path, help="thresher 0.1, as built from commit 85fa282")
    options = flags.parse_args()
    cores = len(os.sched_getaffinity(0))

    with scratch() as folder:
        bench = Bench(folder, options.repeats)
        beam = pile_up(options.library, folder / "beam", FRAMES)
        short = pile_up(options.library, folder / "short", FRAMES // 20)
        levels = [level for level in ("avx512", "avx2", "portable") if works(short, "--simd", level)]
        has_gpu = works(short, "--backend", "cuda")

        print(hardware())
        print("| | M frames/s | MB/s | chunk latency, ms: median / 99 % / most | peak MB |\n|---|---|---|---|---|")
        raw, raw_short = (stream(options.library, folder / f"raw{n}", n) for n in (FRAMES, FRAMES // 20))
        for preset in ("pixels", "default", "thesis", "commissioning"):
            long, *chosen = raw if preset == "pixels" else [beam, "--preset", preset]
            brief = raw_short[0] if preset == "pixels" else short
            for level in levels:
                sample = brief if level == "portable" else long
                bench.row(f"{preset}, cpu {level}, 1 thread", sample, *cpu("--simd", level, *chosen))
            for threads in sorted({min(2**power, cores) for power in range(1, cores.bit_length() + 1)} - {1}):
                bench.row(f"{preset}, cpu {levels[0]}, {threads} threads", long, *cpu(*chosen, threads=threads))
            bench.row(f"{preset}, reference, 1 thread", brief, "--backend", "reference", "--threads", 1, *chosen)
            if has_gpu:
                bench.row(f"{preset}, cuda", long, "--backend", "cuda", *chosen)
        (folder / "signal.toml").write_text("line = []")
        bench.row("pixels with the signal's line alone", *raw, *cpu("--config", folder / "signal.toml"))

        print(measure(THRESHER, "profile", *raw, "--backend", "cpu").output)
        print(measure(THRESHER, "profile", beam, "--backend", "cpu").output)
        targets: dict[str, bool] = {}
        if options.baseline:
            targets |= against_baseline(bench, {"default": [beam], "pixels": raw}, options.baseline, levels)
        if options.release:
            intense = stream(options.library, folder / "intense", FRAMES // 10, "--rate", 4e8)
            samples: dict[str, list[Word]] = {"points": [beam], "raw hits": raw, "raw hits at 4 x 10^8": intense}
            targets |= against_release(samples, options.release, levels, options.repeats)
        if not targets:
            print("the targets are ratios to a baseline and to a release, and neither was given")
        judge(targets)


if __name__ == "__main__":
    main()
