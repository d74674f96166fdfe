#!/usr/bin/env python3
"""What the selection keeps of Geant4 frames, and at what cost. See docs/physics.md."""

import argparse
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import THRESHER, Word, cpu, hardware, judge, measure, read_json, scratch
from geant4_samples import add_library, pile_up


@dataclass
class Condition:
    name: str
    pile_up: str = ""
    settings: str = ""
    signal_frames: int = 30_000
    beam_frames: int = 400_000
    least_signal: float | None = None
    most_beam: float | None = None


CONDITIONS = [
    Condition("10^8 muons/s", least_signal=98.7, most_beam=0.10),
    Condition("`--preset thesis`", settings="--preset thesis"),
    Condition("mirrored", "--mirror", "--set detector.field_tesla=1", least_signal=98.7, most_beam=0.10),
    Condition("harsh detector", "--misalign 0.05 --clusters 0.15 --noise 1", least_signal=98.2, most_beam=0.20),
    *(Condition(f"a dead ladder in layer {layer}", f"--dead-ladder {layer}") for layer in range(4)),
    Condition("0.5 x 10^8 muons/s", "--rate 0.5e8"),
    Condition("2 x 10^8 muons/s", "--rate 2e8", beam_frames=100_000, least_signal=98.2, most_beam=1.0),
    Condition("4 x 10^8 muons/s", "--rate 4e8", signal_frames=10_000, beam_frames=40_000),
    Condition("10^9 muons/s", "--rate 1e9", signal_frames=5_000, beam_frames=10_000),
]


def kept_percent(summary: dict[str, Any], prefix: str = "") -> float:
    kept = sum(count for reason, count in summary["kept"].items() if reason.startswith(prefix))
    return float(100 * kept / summary["frames"])


def row(condition: Condition, library: Path, folder: Path, settings: list[Word]) -> dict[str, bool]:
    flags = condition.pile_up.split()
    signal = pile_up(library, folder / "signal", condition.signal_frames, "--signal", *flags)
    beam = pile_up(library, folder / "beam", condition.beam_frames, *flags)
    replay = [THRESHER, "replay", *cpu(), *settings, *condition.settings.split()]
    measure(*replay, signal, "--summary", folder / "signal.json", "--force")
    cost = measure(*replay, beam, "--summary", folder / "beam.json", "--force")

    found = [read_json(folder / name) for name in ("signal.json", "beam.json")]
    (signal_kept, beam_kept), overflows = map(kept_percent, found), [kept_percent(it, "too_many") for it in found]
    print(
        f"| {condition.name} | {signal_kept:.2f} | {overflows[0]:.2f} | {beam_kept:.3f} | {overflows[1]:.3f} "
        f"| {1e6 * cost.seconds / condition.beam_frames:.1f} | {cost.peak_mb:.0f} |",
        flush=True,
    )
    if condition.least_signal is None or condition.most_beam is None:
        return {}
    return {
        f"{condition.name}: at least {condition.least_signal} % of signal": signal_kept >= condition.least_signal,
        f"{condition.name}: at most {condition.most_beam} % of beam": beam_kept <= condition.most_beam,
        f"{condition.name}: under 1 % of signal by overflow": overflows[0] < 1,
    }


def validate(library: Path, folder: Path, settings: list[Word]) -> dict[str, bool]:
    nominal = CONDITIONS[0]
    signal = pile_up(library, folder / "signal", nominal.signal_frames, "--signal", "--truth")
    beam = pile_up(library, folder / "beam", nominal.beam_frames)
    output = measure(THRESHER, "validate", signal, beam, *settings, "--json", folder / "table.json").output
    print(re.sub(r"(?m)^note: .*\n", "", output))
    plots = read_json(folder / "table.json")["signal"]["efficiency"]
    worst = min(it["kept"]["percent"] for plot in plots for it in plot["bins"] if it["kept"]["of"] >= 200)
    return {f"no bin of 200 decays under 95 % (the worst has {worst:.1f})": worst >= 95}


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    add_library(flags)
    flags.add_argument("--config", type=Path, help="settings other than the default")
    options = flags.parse_args()
    settings: list[Word] = ["--config", options.config] if options.config else []
    with scratch() as folder:
        targets = validate(options.library, folder, settings)
        print(hardware())
        print("| condition | signal kept, % | by overflow | beam kept, % | by overflow | µs a beam frame | peak MB |")
        print("|---|---|---|---|---|---|---|")
        for condition in CONDITIONS:
            own = [] if "--preset" in condition.settings else settings
            targets |= row(condition, options.library, folder, own)
    judge(targets)


if __name__ == "__main__":
    main()
