"""Piles up the Geant4 frames that the speed and physics benchmarks run on."""

import argparse
import sys
from pathlib import Path

from common import ROOT, Word, measure


def add_library(flags: argparse.ArgumentParser) -> None:
    flags.add_argument("library", type=Path, help="the folder that benches/geant4/make-library filled")


def pile_up(library: Path, prefix: Path, frames: int, *flags: Word) -> Path:
    """From the half of the library that the default settings were not fitted on."""
    script = ROOT / "benches/geant4/pileup.py"
    measure(sys.executable, script, prefix, "--library", library, "--part", "1/2", "--frames", frames, *flags)
    return prefix.with_suffix(".chunks")


def stream(library: Path, prefix: Path, frames: int, *flags: Word) -> list[Word]:
    """Raw hits from the same half, with the flags that read them."""
    script = ROOT / "benches/geant4/rough.py"
    measure(sys.executable, script, prefix, "--library", library, "--part", "1/2", "--frames", frames, *flags)
    return [prefix.with_suffix(".chunks"), "--preset", "pixels", "--sensors", prefix.with_suffix(".sensors.csv")]
