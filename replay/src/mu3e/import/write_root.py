"""Write kept frames to a ROOT file, for `thresher export`.

Standard input has a line of JSON for each frame.
"""

import argparse
import json
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

try:
    import awkward
    import numpy as np
    import uproot
except ImportError as missing:
    sys.exit(f"error: writing ROOT files needs uproot ({missing}): pip install uproot")

FRAMES_A_STEP = 2000
IDS = {"runId": "uint32", "frameId": "uint64"}
HITS = {"hit_pixelid": "uint32", "hit_timestamp": "uint32", "hit_tot": "int32", "other_words": "uint32"}
VECTORS = {"v": "corner", "row": "row", "col": "column"}
OFFSET = "time_offset_ns"
Branches = dict[str, Any]


def frames_in_steps() -> Iterator[list[dict[str, Any]]]:
    while step := [json.loads(line) for line in islice(sys.stdin, FRAMES_A_STEP)]:
        yield step


def ids_of(frames: list[dict[str, Any]]) -> Branches:
    return {name: np.array([frame[name] for frame in frames], kind) for name, kind in IDS.items()}


def write_tree(out: uproot.WritableDirectory, name: str, steps: Iterable[Branches]) -> None:
    for branches in steps:
        if name in out:
            out[name].extend(branches)
        else:
            out.mktree(name, branches)


def sensor_branches(sensors: list[dict[str, Any]]) -> Branches:
    branches = {"id": np.array([sensor["id"] for sensor in sensors], "uint32")}
    for prefix, vector in VECTORS.items():
        parts = np.array([sensor[vector] for sensor in sensors], "float64").T
        branches |= {prefix + axis: part.copy() for axis, part in zip("xyz", parts, strict=True)}
    return branches | {OFFSET: np.array([sensor.get(OFFSET, 0) for sensor in sensors], "float64")}


def from_hits(out: uproot.WritableDirectory, sensors: list[dict[str, Any]] | None, stamp_ns: int) -> None:
    def branches(frames: list[dict[str, Any]]) -> Branches:
        def lists(name: str) -> awkward.Array:
            values = np.array([value for frame in frames for value in frame[name]], HITS[name])
            values //= stamp_ns if name == "hit_timestamp" else 1
            return awkward.unflatten(values, [len(frame[name]) for frame in frames])

        return ids_of(frames) | {name: lists(name) for name in HITS}

    if sensors:
        out.mktree("alignment/sensors", sensor_branches(sensors))
    out["config_all"] = json.dumps({"digi": {"tsBinSize": str(stamp_ns)}})
    write_tree(out, "mu3e", map(branches, frames_in_steps()))


def writable_branches(tree: uproot.TTree) -> list[str]:
    """Names the others. The counters of lists are made anew."""

    def is_writable(branch: uproot.TBranch) -> bool:
        try:
            values = branch.array(entry_stop=0)
        except Exception:  # noqa: BLE001 - uproot raises many kinds for a class that it cannot read.
            return False
        return bool(values.ndim == 1 or (values.ndim == 2 and not values.fields and "string" not in str(values.type)))

    counters = {f"n{branch.name}" for branch in tree.branches if branch.count_branch is not None}
    wanted = {branch.name: is_writable(branch) for branch in tree.branches if branch.name not in counters}
    if others := [name for name, writable in wanted.items() if not writable]:
        print(f"warning: uproot cannot copy these branches of {tree.name}: {', '.join(others)}", file=sys.stderr)
    return [name for name, writable in wanted.items() if writable]


def from_source(out: uproot.WritableDirectory, source: uproot.ReadOnlyDirectory) -> None:
    tree = source["mu3e"]
    names = writable_branches(tree)

    def branches(frames: list[dict[str, Any]]) -> Branches:
        entries = np.array([frame["entry"] for frame in frames])
        # Only the stretches with kept frames are read, one at a time.
        stretches = np.split(entries, np.flatnonzero(np.diff(entries // FRAMES_A_STEP)) + 1)
        read = (tree.arrays(names, entry_start=at[0], entry_stop=at[-1] + 1)[at - at[0]] for at in stretches)
        copied = awkward.concatenate([awkward.to_packed(values) for values in read])
        return ids_of(frames) | {name: copied[name] for name in names}

    write_tree(out, "mu3e", map(branches, frames_in_steps()))
    left_out = []
    for name, kind in source.classnames(cycle=False).items():
        if kind == "TObjString":
            out[name] = str(source[name])
        elif kind == "TTree" and name.startswith("alignment/"):
            out.mktree(name, source[name].arrays(writable_branches(source[name]), how=dict))
        elif kind == "TTree" and name != "mu3e":
            left_out.append(name)
    if left_out:
        print(
            f"note: these trees have no entry for each frame, and are left out: {', '.join(left_out)}", file=sys.stderr
        )


def write(arguments: argparse.Namespace) -> None:
    # Given a name, uproot would take :: or a colon in it for a URL or an object's path.
    with arguments.file.open("w+b") as raw, uproot.recreate(raw) as out:
        if arguments.source:
            with arguments.source.open("rb") as source:
                from_source(out, uproot.open(source))
        else:
            from_hits(out, json.loads(arguments.sensors.read_text()), arguments.stamp_ns)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--source", type=Path, help="the ROOT file whose entries are copied")
    parser.add_argument("--sensors", type=Path, help="otherwise, the sensor table as a recording holds it")
    parser.add_argument("--stamp-ns", type=int, help="and the unit of hit_timestamp")
    try:
        write(parser.parse_args())
    except Exception as error:  # noqa: BLE001 - uproot and its decompressors raise many kinds for a damaged file.
        sys.exit(f"error: {error}")
