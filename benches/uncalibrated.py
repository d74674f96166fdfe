#!/usr/bin/env python3
"""What `--preset pixels` stores on detectors with faults, before and after `calibrate`. See docs/calibration.md."""

import argparse
import csv
import math
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import THRESHER, Table, Word, judge, measure, read_json, scratch
from geant4_samples import add_library, stream
from raw_physics import percent, stored_whole

BEAM_FRAMES, SIGNAL_FRAMES = 200_000, 40_000
MAX_REPLAYS, MAX_MEMORY_GROWTH, MAX_PULL = 30, 1.1, 1.6
MENDABLE = {"bad_timing", "misalignment", "target_off_centre", "hot_region"}


@dataclass
class Row:
    name: str
    faults: str
    problems: set[str]
    # The least share of decays and the most of beam frames that may be stored, in per cent.
    default: tuple[float, float] | None = None
    calibrated: tuple[float, float] | None = None


ROWS = [
    Row("none", "", set(), (99.0, 0.10), (99.0, 0.10)),
    Row("published", "--resolution 14 --missing 0.007", {"bad_timing"}, (97, 0.4), (97, 0.4)),
    Row("resolution", "--resolution 15", {"bad_timing"}, (97.5, 0.4)),
    Row("offsets", "--offsets 20", {"bad_timing"}, (96, 1.0)),
    Row("timing", "--offsets 20 --walk 10 --late-ladder 1,3,64", {"bad_timing"}, calibrated=(98.3, 0.12)),
    Row("ladders", "--misalign 0.3", {"misalignment"}, (90, 10)),
    Row("target", "--target 3,0,0", {"target_off_centre"}, (97, 0.3)),
    Row("depth", "--target 0,0,-4", {"target_off_centre"}, (97, 0.3)),
    Row(
        "geometry",
        "--misalign 0.3 --shift-layer 3,0,0,2 --target 3,0,0",
        {"misalignment", "target_off_centre"},
        calibrated=(98.0, 0.12),
    ),
    Row(
        "all",
        "--resolution 14 --walk 10 --offsets 10 --late-ladder 3,10,64 --misalign 0.1 --misalign-sensors 0.04 "
        "--turn-layer 2,5 --target 2,0,0 --missing 0.01 --dead 0.01 --hot 200,1e5 --noise 2",
        MENDABLE,
        (85, 3),
        (93, 0.5),
    ),
    Row("mild", "--misalign 0.1 --resolution 12", {"bad_timing", "misalignment"}),
]


class Detector:
    """The samples of one row. Those that lie in the folder already are used again."""

    def __init__(self, row: Row, args: argparse.Namespace, folder: Path) -> None:
        self.row, self.args, self.folder = row, args, folder / f"{row.name}-{args.detector}"
        self.folder.mkdir(exist_ok=True)
        self.beam = self.sample("beam", BEAM_FRAMES, 1)
        self.signal = self.sample("signal", SIGNAL_FRAMES, 2, "--signal")
        self.believed: list[Word] = ["--preset", "pixels", "--sensors", self.folder / "beam.sensors.csv"]

    def sample(self, name: str, frames: int, seed: int, *flags: Word) -> Path:
        if not (self.folder / f"{name}.true-sensors.csv").exists():
            seeds: list[Word] = ["--detector", self.args.detector, "--seed", 100 * self.args.detector + seed]
            stream(self.args.library, self.folder / name, frames, *seeds, *self.row.faults.split(), *flags)
        return self.folder / f"{name}.chunks"

    def judge(
        self, table: Table, title: str, settings: list[Word], limits: tuple[float, float] | None
    ) -> dict[str, Any]:
        """Returns the beam's summary."""
        kept, path = self.folder / "kept.mid", self.folder / "summary.json"
        measure(THRESHER, "replay", self.signal, *settings, "--out", kept, "--force")
        measure(THRESHER, "replay", self.beam, *settings, "--summary", path, "--force")
        (least, most), summary = limits or (None, None), read_json(path)
        table.row(f"{title}: decays stored whole", stored_whole(self.folder / "signal", kept), "%", least=least)
        table.row(f"{title}: beam frames stored", percent(summary), "%", most=most)
        print(f"{title}: problems: {', '.join(sorted(kinds(summary))) or 'none'}")
        return summary

    def calibrate(self, table: Table) -> list[Word]:
        """On other decays than those that are judged. Returns the flags that apply it."""
        other, out = self.sample("other", BEAM_FRAMES, 3, "--part", "0/2"), self.folder / "calibration"
        command: list[Word] = [*self.believed, "--out", out, "--force"]
        measure(THRESHER, "calibrate", other, *command)
        if not self.args.no_costs:
            self.costs(table, other, command)
        for name, pull in pulls(out / "constants.csv", self.folder / "other.true-sensors.csv").items():
            table.row(f"{self.row.name}: r.m.s. pull of {name}", pull, "errors", most=MAX_PULL)
        return ["--config", out / "settings.toml"]

    def costs(self, table: Table, other: Path, command: list[Word]) -> None:
        longer = measure(THRESHER, "calibrate", *[other] * 10, *command)
        turns = [
            (measure(THRESHER, "calibrate", other, *command), measure(THRESHER, "replay", other, *self.believed))
            for _ in range(3)
        ]
        ratio = statistics.median(own.seconds / replay.seconds for own, replay in turns)
        table.row(f"{self.row.name}: calibrate takes", ratio, "replays", most=MAX_REPLAYS)
        growth = longer.peak_mb / max(own.peak_mb for own, _ in turns)
        table.row(f"{self.row.name}: memory for ten times the input", growth, "times", most=MAX_MEMORY_GROWTH)


def kinds(summary: dict[str, Any]) -> set[str]:
    return {problem["kind"] for problem in summary["problems"]}


def pulls(constants: Path, truth: Path) -> dict[str, float]:
    true = {row["id"]: row for row in csv.DictReader(truth.read_text().splitlines())}
    rows = [row for row in csv.DictReader(constants.read_text().splitlines()) if row["part"] == "sensor"]
    result = {}
    for name in ("time_offset_ns", "vx", "vy", "vz"):
        known = [row for row in rows if row["name"] == name and row["error"]]
        misses = [float(row["after"]) - float(true[row["id"]][name]) for row in known]
        # A delay of all sensors alike is no fault, and cannot be seen.
        common = statistics.median(misses) if name == "time_offset_ns" else 0
        squares = [((miss - common) / float(row["error"])) ** 2 for miss, row in zip(misses, known, strict=True)]
        result[name] = math.sqrt(statistics.mean(squares))
    return result


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    add_library(flags)
    flags.add_argument("--detector", type=int, default=21, help="the seed of the faults and of the beams")
    flags.add_argument("--samples", type=Path, help="a folder that keeps the samples for the next time")
    flags.add_argument("--rows", nargs="+", choices=[row.name for row in ROWS], help="only these")
    flags.add_argument("--no-costs", action="store_true", help="leave out the time and the memory of calibrate")
    args, table, muons = flags.parse_args(), Table(), {}
    with scratch() as temporary:
        for row in (row for row in ROWS if not args.rows or row.name in args.rows):
            detector = Detector(row, args, args.samples or temporary)
            summary = detector.judge(table, row.name, detector.believed, row.default)
            muons[row.name] = summary["michel_tracks"] / summary["live_seconds"]
            is_named = kinds(summary) >= row.problems if row.problems else not kinds(summary)
            table.targets[f"{row.name}: the problems are {', '.join(sorted(row.problems)) or 'none'}"] = is_named
            if row.calibrated:
                summary = detector.judge(table, f"{row.name}, calibrated", detector.calibrate(table), row.calibrated)
                table.targets[f"{row.name}, calibrated: no problem is left to mend"] = not kinds(summary) & MENDABLE
    if {"none", "mild"} <= muons.keys():
        table.row("mild: michel_tracks differ by", 100 * abs(muons["mild"] / muons["none"] - 1), "%", most=4)
    judge(table.targets)


if __name__ == "__main__":
    main()
