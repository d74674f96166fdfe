"""Write tables as the trees of a ROOT file, for `thresher export`.

Standard input has their batches, as replay/src/columns/pipe.rs writes them.
"""

import argparse
import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

try:
    import awkward
    import numpy as np
    import uproot
except ImportError as missing:
    sys.exit(f"error: writing ROOT files needs uproot ({missing}): pip install uproot")

ENTRIES_A_STEP = 2000
# uproot makes a basket of whatever it is given at once, and small ones are slow to write and to read.
BASKET_BYTES = 4 << 20
Branches = dict[str, Any]


def read_column(head: dict[str, Any]) -> np.ndarray | awkward.Array:
    def part(name: str, kind: str) -> np.ndarray | None:
        return None if head[name] is None else np.frombuffer(sys.stdin.buffer.read(head[name]), kind)

    is_text = head["kind"] == "text"
    values = np.frombuffer(sys.stdin.buffer.read(head["values"]), "uint8" if is_text else head["kind"])
    offsets, valid = part("offsets", "int64"), part("valid", "bool")
    if offsets is None:
        # ROOT has no blanks.
        blank = np.array(np.nan if values.dtype.kind == "f" else -1).astype(values.dtype)
        return values if valid is None else np.where(valid, values, blank)
    items = awkward.contents.NumpyArray(values, parameters={"__array__": "char"} if is_text else None)
    parameters = {"__array__": "string"} if is_text else None
    return awkward.Array(awkward.contents.ListOffsetArray(awkward.index.Index(offsets), items, parameters=parameters))


def read_batches() -> Iterator[tuple[str, Branches]]:
    while line := sys.stdin.buffer.readline():
        head = json.loads(line)
        yield head["table"], {column["name"]: read_column(column) for column in head["columns"]}


def in_baskets(batches: Iterable[Branches]) -> Iterator[Branches]:
    def joined() -> Branches:
        parts = {name: [batch[name] for batch in waiting] for name in waiting[0]}
        return {name: all_[0] if len(all_) == 1 else np.concatenate(all_) for name, all_ in parts.items()}

    waiting: list[Branches] = []
    size = 0
    for batch in batches:
        waiting.append(batch)
        size += sum(values.nbytes for values in batch.values())
        if size >= BASKET_BYTES:
            yield joined()
            waiting, size = [], 0
    if waiting:
        yield joined()


def write_tree(out: uproot.WritableDirectory, name: str, steps: Iterable[Branches]) -> None:
    tree = None
    for branches in steps:
        if tree is None:
            tree = out.mktree(name, {branch: awkward.type(values).content for branch, values in branches.items()})
        if len(next(iter(branches.values()))):
            tree.extend(branches)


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


def with_entries(batch: Branches, tree: uproot.TTree) -> Iterator[Branches]:
    """Only the stretches with wanted entries are read, one at a time."""
    names, entries = writable_branches(tree), batch.pop("entry").astype(np.int64)
    for rows in np.split(np.arange(len(entries)), np.flatnonzero(np.diff(entries // ENTRIES_A_STEP)) + 1):
        at = entries[rows]
        copied = awkward.to_packed(tree.arrays(names, entry_start=at[0], entry_stop=at[-1] + 1)[at - at[0]])
        yield {name: values[rows] for name, values in batch.items()} | {name: copied[name] for name in names}


def copy_the_rest(out: uproot.WritableDirectory, source: uproot.ReadOnlyDirectory) -> None:
    left_out = []
    for name, kind in source.classnames(cycle=False).items():
        if kind == "TObjString":
            out[name] = str(source[name])
        elif kind == "TTree" and name.startswith("alignment/"):
            out.mktree(name, source[name].arrays(writable_branches(source[name]), how=dict))
        elif kind == "TTree" and name not in out:
            left_out.append(name)
    if left_out:
        print(
            f"note: these trees have no entry for each frame, and are left out: {', '.join(left_out)}", file=sys.stderr
        )


def write(path: Path, source_path: Path | None) -> None:
    with ExitStack() as stack:
        # Given a name, uproot would take :: or a colon in it for a URL or an object's path.
        out = stack.enter_context(uproot.recreate(stack.enter_context(path.open("w+b"))))
        source = uproot.open(stack.enter_context(source_path.open("rb"))) if source_path else None
        for name, group in groupby(read_batches(), itemgetter(0)):
            first = next(batches := map(itemgetter(1), group))
            if "TObjString" in first:
                out[name] = first["TObjString"][0]
            elif source is not None and "entry" in first:
                write_tree(out, name, in_baskets(with_entries(first, source[name])))
            else:
                write_tree(out, name, in_baskets(chain([first], batches)))
        if source is not None:
            copy_the_rest(out, source)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("source", type=Path, nargs="?", help="the ROOT file whose entries are copied")
    arguments = parser.parse_args()
    try:
        write(arguments.file, arguments.source)
    except Exception as error:  # noqa: BLE001 - uproot and its decompressors raise many kinds for a damaged file.
        sys.exit(f"error: {error}")
