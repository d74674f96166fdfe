"""Between DataFrames and the columns of the native module."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

Parts = tuple[str, str, Any, Any, Any]
"""A column's name, kind, values, offsets and validity, as replay/src/columns/column.rs has them."""

NATIVE_KINDS = {"uint16", "uint32", "uint64", "int64", "float32", "float64"}


class GrowingColumn:
    """Gathers batches in buffers that the DataFrame takes over, so that a table is in memory only once."""

    def __init__(self, kind: str) -> None:
        self.kind, self.values, self.valid, self.lengths = kind, bytearray(), bytearray(), bytearray()
        self.is_list = False

    def extend(self, values: bytes, offsets: bytes | None, valid: bytes | None) -> None:
        self.values += values
        self.valid += valid or b""
        if offsets:
            self.is_list = True
            self.lengths += np.diff(np.frombuffer(offsets, np.int64)).tobytes()

    def finish(self) -> "np.ndarray | pd.Series[Any]":
        """Whole numbers are signed wherever they fit, and floats beside a blank, as those of `pandas.read_csv` are."""
        numbers = np.frombuffer(self.values, "uint8" if self.kind == "text" else self.kind)
        if self.is_list:
            offsets = np.concatenate([[0], np.cumsum(np.frombuffer(self.lengths, np.int64))])
            lists = (
                pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(numbers))
                if self.kind == "text"
                else pa.LargeListArray.from_arrays(offsets, numbers)
            )
            series: pd.Series[Any] = lists.to_pandas()
            return series
        if 0 in self.valid:
            numbers = numbers if numbers.dtype.kind == "f" else numbers.astype(np.float64)
            numbers[~np.frombuffer(self.valid, bool)] = np.nan
        fits = numbers.dtype == np.uint64 and numbers.view(np.int64).min(initial=0) >= 0
        return numbers.view(np.int64) if fits else numbers


def to_frame(batches: Iterable[list[Parts]]) -> pd.DataFrame:
    """Only the lists of runs of several folders may differ in their columns."""
    frames = []
    for heads, alike in groupby(batches, lambda batch: [parts[:2] for parts in batch]):
        columns = {name: GrowingColumn(kind) for name, kind in heads}
        for name, _, values, offsets, valid in chain.from_iterable(alike):
            columns[name].extend(values, offsets, valid)
        frames.append(pd.DataFrame({name: column.finish() for name, column in columns.items()}, copy=False))
    return frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)


def count_rows(batch: list[Parts]) -> int:
    """Every table begins with a column of numbers."""
    _, kind, values, _, _ = batch[0]
    return len(values) // np.dtype(kind).itemsize


def from_table(table: Any) -> Iterator[Parts]:  # noqa: ANN401 - anything that gives columns by name
    if isinstance(table, pd.DataFrame) and any(name and name not in table for name in table.index.names):
        table = table.reset_index()
    if isinstance(table, np.ndarray) and table.dtype.names:
        names = table.dtype.names
    elif hasattr(table, "keys"):
        names = table.keys()
    else:
        table = pa.table(table)
        names = table.column_names
    return (from_column(str(name), table[name]) for name in names)


def from_column(name: str, values: Any) -> Parts:  # noqa: ANN401 - any sequence
    if isinstance(getattr(values, "dtype", None), np.dtype) and values.dtype.kind in "biuf" and not np.ma.isMA(values):
        numbers = np.asarray(values)
        offsets = np.arange(len(numbers) + 1) * numbers.shape[1] if numbers.ndim == 2 else None
        return name, *as_native(numbers), None if offsets is None else as_bytes(offsets), None
    if getattr(values, "dtype", None) == object and set(map(type, rows := np.asarray(values))) == {np.ndarray}:
        # Arrow would grow its buffer step by step, which takes longer than the selection.
        offsets = np.cumsum([0] + [row.size for row in rows])
        return name, *as_native(np.concatenate(list(rows))), as_bytes(offsets), None
    array = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, from_pandas=True)
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    array = array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
    valid = as_bytes(array.is_valid().to_numpy(zero_copy_only=False)) if array.null_count else None
    if pa.types.is_integer(array.type) or pa.types.is_floating(array.type):
        return name, *as_native(array.fill_null(0).to_numpy()), None, valid
    if hasattr(array.type, "value_type"):
        lists = array.cast(pa.large_list(array.type.value_type))
        return name, *as_native(lists.values.to_numpy(zero_copy_only=False)), as_bytes(lists.offsets.to_numpy()), valid
    text = array.cast(pa.large_string())
    _, offsets, letters = text.buffers()
    offsets = np.frombuffer(offsets, np.int64)[text.offset :][: len(text) + 1]
    return name, "text", np.frombuffer(letters or b"", np.uint8), as_bytes(offsets), valid


def as_native(numbers: np.ndarray) -> tuple[str, np.ndarray]:
    kind = (
        numbers.dtype.name
        if numbers.dtype.name in NATIVE_KINDS
        else "int64"
        if numbers.dtype.kind in "biu"
        else "float64"
    )
    return kind, as_bytes(numbers.astype(kind, copy=False))


def as_bytes(numbers: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(numbers).reshape(-1).view(np.uint8)
