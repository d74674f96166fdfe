#!/usr/bin/env python3
"""Print the central station's hits in a ROOT file of the Mu3e simulation as CSV.

Example:
  thresher-root-to-csv run42.root | thresher import - --out run42.mid
"""

import argparse
import json
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

try:
    import awkward
    import numpy as np
    import uproot
except ImportError as missing:
    sys.exit(f"error: reading ROOT files needs uproot ({missing}): pip install uproot")

VECTORS = [vector + axis for vector in ("v", "row", "col") for axis in "xyz"]
OFFSET = "time_offset_ns"
FRAMES_A_STEP = 2000
FRAME_NS = 64
EXTRA_BITS = 24
UNCLOSED = "its writer never closed it, as when a job is killed"
# With this promise, `thresher import` refuses what a failure has cut short.
PROMISE = "# whole only with a last line of: # end"


def tree_with(file: uproot.ReadOnlyDirectory, name: str, branches: list[str]) -> uproot.TTree:
    if name not in file:
        raise ValueError(f"it has no tree {name}")
    for branch in branches:
        if branch not in file[name]:
            raise ValueError(f"its tree {name} has no branch {branch}")
    return file[name]


def id_branch(sensors: uproot.TTree) -> str:
    return "sensor" if "sensor" in sensors and "id" not in sensors else "id"


def read_sensors(file: uproot.ReadOnlyDirectory) -> np.ndarray:
    """Indexed by sensor id: a corner, the step to the next row and that to the next column. NaN if unknown."""
    key = id_branch(tree_with(file, "alignment/sensors", VECTORS))
    table = tree_with(file, "alignment/sensors", [key]).arrays([key, *VECTORS], library="np")
    listed = np.column_stack([table[name] for name in VECTORS]).reshape(-1, 3, 3)
    sensors = np.full((1 << 16, 3, 3), np.nan)
    sensors[table[key]] = listed
    if len(moved := np.flatnonzero((sensors[table[key]] != listed).any(axis=(1, 2)))):
        raise ValueError(
            f"its table has sensor {table[key][moved[0]]} in two positions, as after hadd of files with "
            "different geometries: import each alone"
        )
    return sensors


def has_old_header(tree: uproot.TTree) -> bool:
    return "Header" in tree and "frameId" not in tree


def read_ids(file: uproot.ReadOnlyDirectory) -> tuple[np.ndarray, np.ndarray]:
    """The run and the frame of each entry."""
    tree = tree_with(file, "mu3e", ["hit_pixelid"])
    if has_old_header(tree):
        header = tree["Header"].array(library="np")
        runs, frames = header["run"], header["event"]
    else:
        runs, frames = tree_with(file, "mu3e", ["runId", "frameId"]).arrays(["runId", "frameId"], library="np").values()
    if len(np.unique(np.rec.fromarrays([runs, frames]))) < tree.num_entries:
        raise ValueError("two entries have the same runId and frameId, so their hits would mix")
    return runs, frames


def steps(file: uproot.ReadOnlyDirectory, more: list[str]) -> Iterator[tuple[list[str], np.ndarray, list[np.ndarray]]]:
    """Some frames at a time: each one's `run,frame`; and for each hit its frame's place, its pixel id and `more`."""
    (runs, numbers), branches = read_ids(file), ["hit_pixelid", *more]
    for frames, step in file["mu3e"].iterate(branches, step_size=FRAMES_A_STEP, report=True):
        entries = slice(step.start, step.stop)
        ids = [f"{run},{frame}" for run, frame in zip(runs[entries].tolist(), numbers[entries].tolist(), strict=True)]
        counts = awkward.to_numpy(awkward.num(frames["hit_pixelid"]))
        for branch in more:
            if not np.array_equal(counts, awkward.num(frames[branch])):
                raise ValueError(f"{branch} and hit_pixelid differ in length")
        values = [awkward.to_numpy(awkward.flatten(frames[branch])).astype(np.uint32) for branch in branches]
        yield ids, np.repeat(np.arange(len(ids)), counts), values


def print_positions(file: uproot.ReadOnlyDirectory) -> None:
    sensors, left_out = read_sensors(file), 0
    lists_other_stations = not np.isnan(sensors[1 << 12 :]).all()
    print(f"{PROMISE}\nrun,frame,layer,x,y,z")
    for ids, owner, (pixels,) in steps(file, []):
        sensor, column, row = pixels >> 16, (pixels >> 8 & 255) + 0.5, (pixels & 255) + 0.5
        corner, row_step, column_step = sensors[sensor].transpose(1, 0, 2)
        positions = (corner + row[:, None] * row_step + column[:, None] * column_step).astype(np.float32)
        central = sensor >> 12 == 0
        if len(unknown := np.flatnonzero(np.isnan(positions[:, 0]) & (central | lists_other_stations))):
            first = unknown[0]
            raise ValueError(f"sensor {sensor[first]} (run,frame {ids[owner[first]]}) is unknown to its table")

        hits = zip(owner[central].tolist(), (sensor[central] >> 10).tolist(), positions[central].tolist(), strict=True)
        sys.stdout.writelines(f"{ids[at]},{layer},{x:.9g},{y:.9g},{z:.9g}\n" for at, layer, (x, y, z) in hits)
        sys.stdout.writelines(f"{ids[at]},,,,\n" for at in np.setdiff1d(np.arange(len(ids)), owner[central]))
        left_out += int(np.sum(~central))
    print(f"note: {left_out} hits of other stations are left out", file=sys.stderr)


def stamp_ns(file: uproot.ReadOnlyDirectory) -> float:
    """The unit of hit_timestamp."""
    digitisation = json.loads(file["config_all"]).get("digi", {}) if "config_all" in file else {}
    if float(digitisation.get("frameLength", FRAME_NS)) != FRAME_NS:
        raise ValueError(f"its frames last {digitisation['frameLength']} ns, and thresher's {FRAME_NS}")
    if "tsBinSize" in digitisation:
        return float(digitisation["tsBinSize"])
    # `thresher export` writes an old file's Header as a branch for each leaf.
    assumed = 4 if has_old_header(file["mu3e"]) or "Header_event" in file["mu3e"] else 8
    print(f"note: the file states no tsBinSize, so hit_timestamp is taken to count {assumed} ns", file=sys.stderr)
    return assumed


def print_pixels(file: uproot.ReadOnlyDirectory, with_times: bool) -> None:
    tree = tree_with(file, "mu3e", [])
    columns = {"hit_timestamp": "time_ns", "hit_tot": "extra_bits"}
    more = [branch for branch in columns if with_times and branch in tree]
    unit_ns, straddling, clipped = stamp_ns(file) if "hit_timestamp" in more else None, 0, 0
    print(PROMISE, ",".join(["run,frame,pixel_id", *map(columns.__getitem__, more)]), sep="\n")
    for ids, owner, values in steps(file, more):
        if "hit_tot" in more:
            clipped += int(np.sum(values[-1] >> EXTRA_BITS > 0))
            values[-1] &= (1 << EXTRA_BITS) - 1
        if unit_ns:
            period, values[1] = np.divmod((values[1] * unit_ns).astype(np.int64), FRAME_NS)
            straddling += len(np.unique(owner[1:][(np.diff(owner) == 0) & (np.diff(period) != 0)]))
        hits = zip(owner.tolist(), *(column.tolist() for column in values), strict=True)
        sys.stdout.writelines(f"{ids[at]},{','.join(map(str, hit))}\n" for at, *hit in hits)
        sys.stdout.writelines(f"{ids[at]}{',' * len(values)}\n" for at in np.setdiff1d(np.arange(len(ids)), owner))
    if clipped:
        print(f"warning: {clipped} values of hit_tot keep only their low {EXTRA_BITS} bits", file=sys.stderr)
    if straddling:
        print(
            f"warning: the time stamps of {straddling} frames do not fit in one frame of {FRAME_NS} ns, "
            f"and are taken modulo that. Do they count {unit_ns:g} ns?",
            file=sys.stderr,
        )


def print_sensors(file: uproot.ReadOnlyDirectory) -> None:
    sensors = read_sensors(file).reshape(-1, len(VECTORS))
    offsets, tree = np.zeros(len(sensors)), file["alignment/sensors"]
    if OFFSET in tree:
        offsets[tree[id_branch(tree)].array(library="np")] = tree[OFFSET].array(library="np")
    print(PROMISE, ",".join(["id", *VECTORS, OFFSET]), sep="\n")
    for sensor in np.flatnonzero(~np.isnan(sensors[:, 0])):
        print(sensor, *sensors[sensor].tolist(), offsets[sensor], sep=",")


def print_entries(file: uproot.ReadOnlyDirectory) -> None:
    runs, frames = read_ids(file)
    print(PROMISE, "run,frame", sep="\n")
    sys.stdout.writelines(f"{run},{frame}\n" for run, frame in zip(runs, frames, strict=True))


def convert(path: Path, what: str) -> None:
    # Given a name, uproot would take :: or a colon in it for a URL or an object's path.
    with path.open("rb") as raw:
        if raw.read(4) != b"root":
            raise ValueError("it is not a ROOT file")
        file = uproot.open(raw)
        # ROOT writes its list of free segments when it closes a file.
        is_closed = file.file.fSeekFree != 0
        try:
            if what == "positions":
                print_positions(file)
            elif what == "sensors":
                print_sensors(file)
            elif what == "entries":
                print_entries(file)
            else:
                print_pixels(file, with_times=what == "times")
        except Exception as error:
            if is_closed:
                raise
            raise ValueError(f"{UNCLOSED}, and so {error}") from error
    if not is_closed:
        print(f"warning: {path} may lack its last frames: {UNCLOSED}", file=sys.stderr)
    print("# end")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path, metavar="FILE.root")
    parser.add_argument(
        "--print",
        choices=["positions", "pixels", "times", "sensors", "entries"],
        default="positions",
        help="instead: the pixel ids of all stations, those with their times, the sensor table, or each entry's frame",
    )
    arguments = parser.parse_args()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        convert(arguments.file, arguments.print)
    except Exception as error:  # noqa: BLE001 - uproot and its decompressors raise many kinds for a damaged file.
        sys.exit(f"error: cannot convert {arguments.file}: {error}")
