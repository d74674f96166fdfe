#!/usr/bin/env python3
"""What `--preset pixels` stores of a continuous Geant4 beam, and at what cost. See docs/physics.md."""

import argparse
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import THRESHER, Word, cpu, hardware, judge, measure, read_json, scratch
from geant4_samples import add_library, stream

FRAME_S = 64e-9


@dataclass
class Condition:
    resolution_ns: float = 8
    rate: float = 1e8
    # Flags of rough.py.
    fault: tuple[str, ...] = ()
    # Wrong values of `time.resolution_ns` to try as well.
    settings_ns: tuple[float, ...] = ()
    decays: int = 3000
    beam_frames: int = 60_000
    least_signal: float | None = None
    most_beam: float | None = None

    def name(self) -> str:
        return " ".join([f"{self.resolution_ns:g} ns, {self.rate / 1e8:g} x 10^8 muons/s", *self.fault])


CONDITIONS = [
    Condition(8, settings_ns=(4, 16), decays=10_000, beam_frames=400_000, least_signal=99.0, most_beam=0.1),
    Condition(15, decays=6000, beam_frames=100_000, least_signal=98.3, most_beam=0.4),
    *(
        Condition(fault=(flag, "0.02"), decays=10_000, beam_frames=100_000, least_signal=94.5, most_beam=0.15)
        for flag in ("--missing", "--dead")
    ),
    *(Condition(fault=("--dead-ladder", f"{layer},3"), least_signal=90, most_beam=0.15) for layer in range(4)),
    Condition(rate=0.5e8, beam_frames=100_000),
    Condition(rate=2e8),
    Condition(rate=4e8, decays=2000, beam_frames=20_000),
    Condition(rate=1e9, decays=250, beam_frames=2000),
]


def stored_whole(prefix: Path, recording: Path) -> float:
    """In per cent, from `dump` and the truth alone."""
    rows = (line.split(",") for line in measure(THRESHER, "dump", recording).output.splitlines())
    stored = {int(row[1]) for row in rows if row[0].isdigit()}
    decays = [line.split(",") for line in prefix.with_suffix(".decays.csv").read_text().splitlines()[1:]]
    return 100 * sum(stored.issuperset(range(int(row[1]), int(row[2]) + 1)) for row in decays) / len(decays)


def percent(summary: dict[str, Any], prefix: str = "") -> float:
    return float(100 * sum(n for reason, n in summary["kept"].items() if reason.startswith(prefix)) / summary["frames"])


def rows(condition: Condition, library: Path, folder: Path, settings: list[Word]) -> tuple[dict[str, bool], float]:
    """Returns the targets, and the Michel tracks for each muon decay."""
    flags: list[Word] = ["--resolution", condition.resolution_ns, "--rate", condition.rate, *condition.fault]
    signal = stream(library, folder / "signal", 8 * condition.decays, "--signal", *flags)
    beam = stream(library, folder / "beam", condition.beam_frames, *flags)
    found: list[tuple[float, float, float]] = []
    for setting in (condition.resolution_ns, *condition.settings_ns):
        replay = [THRESHER, "replay", *cpu(), *settings, "--set", f"time.resolution_ns={setting}", "--force"]
        measure(*replay, *signal, "--out", folder / "signal.mid")
        cost = measure(*replay, *beam, "--summary", folder / "beam.json")
        whole, summary = stored_whole(folder / "signal", folder / "signal.mid"), read_json(folder / "beam.json")
        michel = summary["counters"]["michel_tracks"] / (summary["counters"]["live_frames"] * FRAME_S * condition.rate)
        name = condition.name() + (f", set to {setting:g} ns" if found else "")
        print(
            f"| {name} | {whole:.2f} | {percent(summary):.3f} | {percent(summary, 'too_many'):.3f} "
            f"| {michel:.4f} | {1e6 * cost.cpu_seconds / condition.beam_frames:.1f} |",
            flush=True,
        )
        found.append((whole, percent(summary), michel))
    whole, beam_stored, michel = found[0]
    if condition.least_signal is None or condition.most_beam is None:
        return {}, michel
    return {
        f"{condition.name()}: at least {condition.least_signal} % of decays": whole >= condition.least_signal,
        f"{condition.name()}: at most {condition.most_beam} % of beam": beam_stored <= condition.most_beam,
    }, michel


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    add_library(flags)
    flags.add_argument("--config", type=Path, help="settings other than the default")
    options = flags.parse_args()
    settings: list[Word] = ["--config", options.config] if options.config else []
    targets: dict[str, bool] = {}
    yields = []
    with scratch() as folder:
        signal = stream(options.library, folder / "signal", 8 * CONDITIONS[0].decays, "--signal")
        beam = stream(options.library, folder / "beam", CONDITIONS[0].beam_frames)
        print(re.sub(r"(?m)^note: .*\n", "", measure(THRESHER, "validate", beam[0], *signal, *settings).output))
        print(hardware())
        print(
            "| condition | decays stored whole, % | beam stored, % | unjudged | Michel tracks a muon | µs a beam frame |"
        )
        print("|---|---|---|---|---|---|")
        for condition in CONDITIONS:
            met, michel = rows(condition, options.library, folder, settings)
            targets |= met
            if (condition.resolution_ns, condition.fault) == (8, ()) and condition.rate <= 2e8:
                yields.append(michel)
    spread = 100 * (max(yields) / min(yields) - 1)
    judge(targets | {f"Michel tracks a muon vary by {spread:.1f} % up to 2 x 10^8, at most 2": spread <= 2})


if __name__ == "__main__":
    main()
