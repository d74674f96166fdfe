#!/usr/bin/env python3
"""The xenon monitor's efficiency, positions, speed and memory, as whole processes.

docs/xenon.md and docs/performance.md have its figures.
"""

import argparse
import csv
import gzip
import io
import math
import subprocess
from collections.abc import Iterable
from pathlib import Path
from statistics import median

from common import THRESHER, Table, Word, cpu, judge, measure, read_json, scratch

FRAMES_A_SAMPLE = 2000
FOLDS = 5


def output(*words: Word) -> str:
    return subprocess.run([THRESHER, *map(str, words)], check=True, stdout=subprocess.PIPE, text=True).stdout


def lines_of(path: Path) -> list[str]:
    return (gzip.decompress(path.read_bytes()).decode() if path.suffix == ".gz" else path.read_text()).splitlines()


def write(path: Path, header: str, rows: Iterable[str]) -> Path:
    with path.open("w") as file:
        print(header, file=file)
        file.writelines(f"{row}\n" for row in rows)
    return path


def xenon(channels: Path) -> list[Word]:
    return ["--preset", "xenon", "--channels", channels]


def simulate(prefix: Path, seed: int) -> None:
    output("simulate", prefix, "--preset", "xenon", "--frames", FRAMES_A_SAMPLE, "--seed", seed, "--truth", "--force")


def efficiency(table: Table, folder: Path, light: Path, samples: int) -> None:
    """On other seeds than the light response is fitted to."""
    reports = []
    for seed in range(2, 2 + samples):
        simulate(folder / "other", seed)
        print(output("validate", folder / "other", "--config", light, "--json", folder / "found.json", "--force"))
        reports.append(read_json(folder / "found.json"))
    for kind in ("s1", "s2"):
        named, pulses = (sum(report[kind]["headline"][key] for report in reports) for key in ("named", "pulses"))
        table.row(f"{kind}: found and rightly named, of {pulses}", 100 * named / pulses, "%", least=98)
        table.row(f"{kind}: false", sum(report[kind]["false_pulses"] for report in reports), "pulses")


def camera(table: Table, folder: Path, patterns: Path, channels: Path) -> None:
    """Each pattern is located with a response that was fitted to the other four fifths."""
    header, *rows = lines_of(patterns)
    blind = ",".join({"x": "a", "y": "b"}.get(column, column) for column in header.split(","))
    ways = [("Poisson", header, "poisson"), ("chi2", header, "chi2"), ("centroid", header, "centroid")]
    for name, columns, method in [*ways, ("Poisson, fitted without truth", blind, "poisson")]:
        squares = []
        for fold in range(FOLDS):
            fit = write(folder / "fit.csv", columns, (row for at, row in enumerate(rows) if at % FOLDS != fold))
            (folder / "camera.toml").write_text(
                output("tune", fit, *xenon(channels), f"--set=position.method={method}")
            )
            others = write(folder / "others.csv", header, rows[fold::FOLDS])
            found = csv.DictReader(io.StringIO(output("locate", others, "--config", folder / "camera.toml")))
            pairs = zip(csv.DictReader(lines_of(others)), found, strict=True)
            squares += [(float(true[axis]) - float(row[f"{axis}_mm"])) ** 2 for true, row in pairs for axis in "xy"]
        error = 1000 * math.sqrt(sum(squares) / len(squares))
        table.row(f"camera, r.m.s. in x or y: {name}", error, "um", most=330 if name == "Poisson" else None)


def repeated(folder: Path, pods: Path, channels: Path, times: int) -> Path:
    """A recording of the table's frames, so many times over."""
    header, *lines = lines_of(pods)
    rows = [(int(frame), rest) for frame, rest in (line.split(",", 1) for line in lines)]
    span = 1 + max(frame for frame, _ in rows)
    text = write(folder / "pods.csv", header, (f"{span * n + at},{rest}" for n in range(times) for at, rest in rows))
    output("import", text, *xenon(channels), "--out", folder / f"pods{times}.mid", "--force")
    text.unlink()
    return folder / f"pods{times}.mid"


def large_event(table: Table, folder: Path, channels: Path) -> None:
    samples = "16000 " * 40 + "15900 " * 59 + "16000"
    rows = (f"0,{pod % 250},{pod // 250 * 100},{samples}" for pod in range(300_000))
    text = write(folder / "large.csv", "frame,channel,start,samples", rows)
    run = measure(THRESHER, "replay", text, *xenon(channels), *cpu("--out", folder / "large.mid"))
    table.row("one event of 3 x 10^7 samples, from CSV", run.seconds, "s")
    table.row("  its peak memory", run.peak_mb, "MB")


class Speeds:
    """The baseline takes turns with thresher, so that both meet the same state of the machine."""

    def __init__(self, table: Table, folder: Path, options: argparse.Namespace) -> None:
        self.table, self.folder, self.options = table, folder, options

    def time(self, *command: Word) -> tuple[float, float, float | None]:
        """Seconds, seconds on all cores, and the baseline's frames a second."""
        runs, baselines = [], []
        for _ in range(self.options.repeats):
            runs.append(measure(THRESHER, *command))
            if self.options.baseline:
                program, sample, frames = self.options.baseline
                baselines.append(int(frames) / measure(program, sample).cpu_seconds)
        seconds = median(run.seconds for run in runs), median(run.cpu_seconds for run in runs)
        return *seconds, median(baselines) if baselines else None

    def waveforms(self, name: str, *arguments: Word) -> None:
        files: list[Word] = ["--out", self.folder / "pulses.mid", "--summary", self.folder / "run.json", "--force"]
        seconds, cpu_seconds, _ = self.time("replay", *arguments, *cpu(*files))
        samples = read_json(self.folder / "run.json")["counters"]["samples"]
        self.table.row(f"{name}, one worker", samples / seconds / 1e6, "M samples/s")
        self.table.row(f"{name}, by the time of all threads", samples / cpu_seconds / 1e6, "M samples/s")

    def against_strax(self, pods: Path, channels: Path) -> None:
        """The two take turns. thresher also reads, finds positions and stores, and all its threads count."""
        from strax_chain import StraxChain

        strax = StraxChain(lines_of(pods), lines_of(channels))
        print(f"strax's largest peaks have {strax.largest_peaks_phe} phe")
        files: list[Word] = ["--out", self.folder / "pulses.mid", "--summary", self.folder / "run.json", "--force"]
        recording, turns = repeated(self.folder, pods, channels, 100), []
        for _ in range(self.options.repeats):
            seconds = measure(THRESHER, "replay", recording, *cpu(*files)).cpu_seconds
            own = read_json(self.folder / "run.json")["counters"]["samples"] / seconds
            turns.append((own, strax.samples_per_second(splits=True), strax.samples_per_second(splits=False)))
        for place, name in enumerate(["real waveforms", "  strax", "  strax, without splitting"]):
            self.table.row(name, median(turn[place] for turn in turns) / 1e6, "M samples/s")
        self.table.row("  over strax", median(own / same for own, same, _ in turns), "x", least=5)

    def positions(self, patterns: Path, light: Path) -> None:
        header, *rows = lines_of(patterns)
        many = write(self.folder / "many.csv", header, rows * 40)
        _, cpu_seconds, baseline = self.time("locate", many, "--config", light, *cpu())
        self.table.row("positions, CSV to CSV, by the time of all threads", 40 * len(rows) / cpu_seconds / 1e3, "k/s")
        if baseline:
            self.table.row(
                f"  over the baseline's {baseline:.0f} frames/s", 40 * len(rows) / cpu_seconds / baseline, "x", least=1
            )


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument(
        "--pods", nargs=2, type=Path, metavar=("PODS", "CHANNELS"), help="real waveforms, to time against strax"
    )
    flags.add_argument("--camera", nargs=2, type=Path, metavar=("PATTERNS", "CHANNELS"), help="a flood with truth")
    flags.add_argument(
        "--baseline", nargs=3, metavar=("PROGRAM", "DUMP", "FRAMES"), help="as for speed.py, with its input"
    )
    flags.add_argument(
        "--samples", type=int, default=5, help=f"the efficiency is of so many times {FRAMES_A_SAMPLE} frames"
    )
    flags.add_argument("--repeats", type=int, default=3, help="a speed is the median of so many; with 0, none is taken")
    options, table = flags.parse_args(), Table()

    with scratch() as folder:
        simulate(folder / "lz", 1)
        patterns, channels, light = folder / "lz.patterns.csv", folder / "lz.channels.csv", folder / "light.toml"
        light.write_text(output("tune", patterns, *xenon(channels)))
        if options.samples:
            efficiency(table, folder, light, options.samples)
        if options.camera:
            camera(table, folder, *options.camera)
        if options.repeats:
            speeds = Speeds(table, folder, options)
            speeds.positions(patterns, light)
            speeds.waveforms("simulated LZ", *[folder / "lz.chunks"] * 4, "--config", light)
            peaks = [
                measure(THRESHER, "replay", *[folder / "lz.chunks"] * times, "--config", light, *cpu()).peak_mb
                for times in (1, 10)
            ]
            table.row("peak memory", peaks[0], "MB")
            table.row("peak memory at ten times the input, over that", peaks[1] / peaks[0], "x", most=1.5)
            large_event(table, folder, channels)
            # Last, since a child's peak memory starts at its parent's, and strax is large.
            if options.pods:
                speeds.against_strax(*options.pods)
    judge(table.targets)


if __name__ == "__main__":
    main()
