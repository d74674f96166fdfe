#!/usr/bin/env python3
"""Print the central station's hits in a ROOT file of the Mu3e simulation as CSV.

Example:
  thresher-root-to-csv run42.root | thresher import - --out run42.mid
"""

import argparse
import signal
import sys
from pathlib import Path

try:
    import awkward
    import numpy as np
    import uproot
except ImportError as missing:
    sys.exit(f"error: reading ROOT files needs uproot ({missing}): pip install uproot")

VECTORS = [vector + axis for vector in ("v", "row", "col") for axis in "xyz"]
FRAMES_A_STEP = 2000


def tree_with(file: uproot.ReadOnlyDirectory, name: str, branches: list[str]) -> uproot.TTree:
    if name not in file:
        raise ValueError(f"it has no tree {name}")
    for branch in branches:
        if branch not in file[name]:
            raise ValueError(f"its tree {name} has no branch {branch}")
    return file[name]


def read_sensors(file: uproot.ReadOnlyDirectory) -> np.ndarray:
    """Indexed by sensor id: a corner, the step to the next row and that to the next column. NaN if unknown."""
    tree = tree_with(file, "alignment/sensors", VECTORS)
    key = "sensor" if "sensor" in tree else "id"
    table = tree_with(file, "alignment/sensors", [key]).arrays([key, *VECTORS], library="np")
    sensors = np.full((1 << 16, 3, 3), np.nan)
    sensors[table[key]] = np.column_stack([table[name] for name in VECTORS]).reshape(-1, 3, 3)
    return sensors


def print_frames(frames: awkward.Array, sensors: np.ndarray) -> int:
    """Returns how many hits of other stations were left out."""
    pixels = awkward.to_numpy(awkward.flatten(frames["hit_pixelid"])).astype(np.uint32)
    owner = np.repeat(np.arange(len(frames)), awkward.to_numpy(awkward.num(frames["hit_pixelid"])))
    ids = [f"{run},{frame}" for run, frame in zip(frames["runId"].to_list(), frames["frameId"].to_list(), strict=True)]
    sensor, column, row = pixels >> 16, (pixels >> 8 & 255) + 0.5, (pixels & 255) + 0.5
    corner, row_step, column_step = sensors[sensor].transpose(1, 0, 2)
    positions = (corner + row[:, None] * row_step + column[:, None] * column_step).astype(np.float32)
    if len(unknown := np.flatnonzero(np.isnan(positions[:, 0]))):
        raise ValueError(f"sensor {sensor[unknown[0]]} (run,frame {ids[owner[unknown[0]]]}) is unknown to its table")

    central = sensor >> 12 == 0
    hits = zip(owner[central].tolist(), (sensor[central] >> 10).tolist(), positions[central].tolist(), strict=True)
    sys.stdout.writelines(f"{ids[at]},{layer},{x:.9g},{y:.9g},{z:.9g}\n" for at, layer, (x, y, z) in hits)
    sys.stdout.writelines(f"{ids[at]},,,,\n" for at in np.setdiff1d(np.arange(len(frames)), owner[central]))
    return int(np.sum(~central))


def convert(path: Path) -> None:
    with path.open("rb") as raw:
        if raw.read(4) != b"root":
            raise ValueError("it is not a ROOT file")
    file = uproot.open(path)
    branches = ["runId", "frameId", "hit_pixelid"]
    sensors, tree = read_sensors(file), tree_with(file, "mu3e", branches)
    ids = tree.arrays(branches[:2], library="np")
    if len(np.unique(np.rec.fromarrays([ids["runId"], ids["frameId"]]))) < tree.num_entries:
        raise ValueError("two entries have the same runId and frameId, so their hits would mix")

    # With this promise, `thresher import` refuses what a failure has cut short.
    print("# whole only with a last line of: # end\nrun,frame,layer,x,y,z")
    left_out = sum(print_frames(frames, sensors) for frames in tree.iterate(branches, step_size=FRAMES_A_STEP))
    print("# end")
    print(f"note: {left_out} hits of other stations are left out", file=sys.stderr)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path, metavar="FILE.root")
    source = parser.parse_args().file
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        convert(source)
    except Exception as error:  # noqa: BLE001 - uproot and its decompressors raise many kinds for a damaged file.
        sys.exit(f"error: cannot convert {source}: {error}")
