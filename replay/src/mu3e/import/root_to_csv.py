#!/usr/bin/env python3
"""Print the central station's hits in a ROOT file of the Mu3e simulation as CSV.

Example:
  thresher-root-to-csv run42.root | thresher import - --out run42.mid
"""

import argparse
import json
import signal
import sys
from collections.abc import Iterable, Iterator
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
MEMORY_A_STEP = "8 MB"
FRAME_NS = 64
EXTRA_BITS = 24
UNCLOSED = "its writer never closed it, as when a job is killed"
# With this promise, `thresher import` refuses what a failure has cut short.
PROMISE = "# whole only with a last line of: # end"
Columns = dict[str, np.ndarray]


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
    if not is_ascending(runs, frames) and not is_ascending(
        *(ids[np.lexsort([frames, runs])] for ids in (runs, frames))
    ):
        raise ValueError("two entries have the same runId and frameId, so their hits would mix")
    return runs, frames


def is_ascending(runs: np.ndarray, frames: np.ndarray) -> bool:
    return bool(np.all((runs[1:] > runs[:-1]) | ((runs[1:] == runs[:-1]) & (frames[1:] > frames[:-1]))))


class Hits:
    """Reads the hits some frames at a time. With `until`, it leaves out what cannot share a chunk with that frame."""

    def __init__(self, file: uproot.ReadOnlyDirectory, options: argparse.Namespace) -> None:
        self.file, self.further_hits = file, options.further_hits
        self.runs, self.frames = read_ids(file)
        self.start, self.wanted = 0, len(self.runs)
        self.is_sorted = is_ascending(self.runs, self.frames)
        if options.until is not None and self.is_sorted:
            found = np.flatnonzero((self.frames == options.until) & (options.run is None or self.runs == options.run))
            if len(found):
                self.start, self.wanted = int(np.searchsorted(self.runs, self.runs[found[0]])), int(found[0])

    def steps(self, more: list[str]) -> Iterator[tuple[slice, np.ndarray, list[np.ndarray]]]:
        """The entries, how many hits each has, and the hits' pixel ids and `more`."""
        branches = ["hit_pixelid", *more]
        step_size = FRAMES_A_STEP if self.wanted < len(self.runs) else MEMORY_A_STEP
        for frames, step in self.file["mu3e"].iterate(
            branches, entry_start=self.start, step_size=step_size, report=True
        ):
            counts = awkward.to_numpy(awkward.num(frames["hit_pixelid"]))
            for branch in more:
                if not np.array_equal(counts, awkward.num(frames[branch])):
                    raise ValueError(f"{branch} and hit_pixelid differ in length")
            values = [
                awkward.to_numpy(awkward.flatten(frames[branch])).astype(np.uint32, copy=False) for branch in branches
            ]
            yield slice(step.start, step.stop), counts, values
            if self.further_hits < 0:
                break

    def rows(self, entries: slice, counts: np.ndarray, cells: Columns) -> Columns:
        """One for each hit, and one with blank cells for each frame that has none."""
        self.further_hits -= int(counts[max(self.wanted + 1 - entries.start, 0) :].sum())
        if len(blanks := np.cumsum(counts)[counts == 0]):
            counts, is_blank = np.maximum(counts, 1), np.insert(np.zeros(counts.sum(), bool), blanks, True)
            cells = {name: np.ma.masked_array(np.insert(cell, blanks, 0), is_blank) for name, cell in cells.items()}
        runs, frames = self.runs[entries].astype(np.uint32), self.frames[entries].astype(np.uint64)
        return {"run": np.repeat(runs, counts), "frame": np.repeat(frames, counts), **cells}


def positions(hits: Hits) -> Iterator[Columns]:
    sensors, left_out = read_sensors(hits.file), 0
    lists_other_stations = not np.isnan(sensors[1 << 12 :]).all()
    for entries, counts, (pixels,) in hits.steps([]):
        sensor, column, row = pixels >> 16, (pixels >> 8 & 255) + 0.5, (pixels & 255) + 0.5
        corner, row_step, column_step = sensors[sensor].transpose(1, 0, 2)
        points = (corner + row[:, None] * row_step + column[:, None] * column_step).astype(np.float32)
        central, owner = sensor >> 12 == 0, np.repeat(np.arange(len(counts)), counts)
        if len(unknown := np.flatnonzero(np.isnan(points[:, 0]) & (central | lists_other_stations))):
            entry = entries.start + owner[unknown[0]]
            place = f"run,frame {hits.runs[entry]},{hits.frames[entry]}"
            raise ValueError(f"sensor {sensor[unknown[0]]} ({place}) is unknown to its table")
        cells = {"layer": sensor[central] >> 10} | dict(zip("xyz", points[central].T, strict=True))
        yield hits.rows(entries, np.bincount(owner[central], minlength=len(counts)), cells)
        left_out += int(np.sum(~central))
    print(f"note: left out: {left_out} hit{'s' * (left_out != 1)} of other stations", file=sys.stderr)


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


def pixels(hits: Hits, with_times: bool) -> Iterator[Columns]:
    columns = {"hit_timestamp": "time_ns", "hit_tot": "extra_bits"}
    more = [branch for branch in columns if with_times and branch in hits.file["mu3e"]]
    unit_ns, straddling, clipped = stamp_ns(hits.file) if "hit_timestamp" in more else None, 0, 0
    for entries, counts, values in hits.steps(more):
        if "hit_tot" in more:
            clipped += int(np.count_nonzero(values[-1] >> EXTRA_BITS))
            values[-1] = values[-1] & (1 << EXTRA_BITS) - 1
        if unit_ns and len(values[1]):
            # Whole numbers wrap at a multiple of the frame's length, which does no harm.
            times = values[1] * np.uint32(unit_ns) if unit_ns % 1 == 0 else (values[1] * unit_ns).astype(np.int64)
            periods, starts = times // FRAME_NS, (np.cumsum(counts) - counts)[counts > 0]
            straddling += int(np.sum(np.minimum.reduceat(periods, starts) != np.maximum.reduceat(periods, starts)))
            values[1] = (times & FRAME_NS - 1).astype(np.uint16)
        names = ["pixel_id", *map(columns.__getitem__, more)]
        yield hits.rows(entries, counts, dict(zip(names, values, strict=True)))
    if clipped:
        print(f"warning: {clipped} values of hit_tot keep only their low {EXTRA_BITS} bits", file=sys.stderr)
    if straddling:
        print(
            f"warning: the time stamps of {straddling} frames do not fit in one frame of {FRAME_NS} ns, "
            f"and are taken modulo that. Do they count {unit_ns:g} ns?",
            file=sys.stderr,
        )


def sensor_table(file: uproot.ReadOnlyDirectory) -> Columns:
    sensors = read_sensors(file).reshape(-1, len(VECTORS))
    offsets, tree = np.zeros(len(sensors)), file["alignment/sensors"]
    if OFFSET in tree:
        offsets[tree[id_branch(tree)].array(library="np")] = tree[OFFSET].array(library="np")
    ids = np.flatnonzero(~np.isnan(sensors[:, 0]))
    return {"id": ids} | dict(zip(VECTORS, sensors[ids].T, strict=True)) | {OFFSET: offsets[ids]}


def batches(file: uproot.ReadOnlyDirectory, table: str, options: argparse.Namespace) -> tuple[Iterable[Columns], bool]:
    """Also whether they are hits in the order of run and frame."""
    if table == "sensors":
        return [sensor_table(file)], False
    if table == "entries":
        runs, frames = read_ids(file)
        return [{"run": runs.astype(np.uint32), "frame": frames.astype(np.uint64)}], False
    if not len((hits := Hits(file, options)).runs):
        raise ValueError("it holds no frames")
    return positions(hits) if table == "positions" else pixels(hits, with_times=table == "times"), hits.is_sorted


def print_csv(all_batches: Iterable[Columns]) -> None:
    for number, batch in enumerate(all_batches):
        if number == 0:
            print(PROMISE, ",".join(batch), sep="\n")
        cells = [np.ma.filled(cell.astype(str), "").tolist() for cell in batch.values()]
        sys.stdout.writelines(",".join(row) + "\n" for row in zip(*cells, strict=True))


def send_columns(batch: Columns, is_sorted: bool) -> None:
    """As replay/src/columns/pipe.rs reads them."""
    heads = []
    parts: list[memoryview | bytes] = []
    for name, cell in batch.items():
        valid = (~np.ma.getmaskarray(cell)).tobytes() if np.ma.is_masked(cell) else None
        heads.append({"name": name, "kind": cell.dtype.name, "values": cell.nbytes, "valid": valid and len(valid)})
        parts += [np.ascontiguousarray(cell).data, valid or b""]
    sys.stdout.buffer.writelines([json.dumps({"columns": heads, "is_sorted": is_sorted}).encode() + b"\n", *parts])


def convert(path: Path, options: argparse.Namespace) -> None:
    # Given a name, uproot would take :: or a colon in it for a URL or an object's path.
    with path.open("rb") as raw:
        if raw.read(4) != b"root":
            raise ValueError("it is not a ROOT file")
        file = uproot.open(raw)
        # ROOT writes its list of free segments when it closes a file.
        is_closed = file.file.fSeekFree != 0
        try:
            for table in options.columns:
                all_batches, is_sorted = batches(file, table, options)
                for batch in all_batches:
                    send_columns(batch, is_sorted)
            if not options.columns:
                print_csv(batches(file, options.print, options)[0])
        except Exception as error:
            if is_closed:
                raise
            raise ValueError(f"{UNCLOSED}, and so {error}") from error
    if not is_closed:
        print(f"warning: {path} may lack its last frames: {UNCLOSED}", file=sys.stderr)
    if not options.columns:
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
    # For thresher itself.
    parser.add_argument("--columns", nargs="+", default=[], help=argparse.SUPPRESS)
    for flag, default in [("--until", None), ("--run", None), ("--further-hits", 0)]:
        parser.add_argument(flag, type=int, default=default, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        convert(arguments.file, arguments)
    except Exception as error:  # noqa: BLE001 - uproot and its decompressors raise many kinds for a damaged file.
        sys.exit(f"error: cannot convert {arguments.file}: {error}")
