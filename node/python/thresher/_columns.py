"""Between DataFrames and the columns of the native module."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

Parts = tuple[str, str, Any, Any, Any]
"""A column's name, kind, values, offsets and validity, as replay/src/columns/column.rs has them."""

NATIVE_KINDS = {"uint16", "uint32", "uint64", "int64", "float32", "float64"}


def to_arrow(batch: list[Parts]) -> pa.RecordBatch:
    def array(kind: str, values: bytes, offsets: bytes | None, valid: bytes | None) -> pa.Array:
        if kind == "text" and offsets:
            return pa.LargeStringArray.from_buffers(len(offsets) // 8 - 1, pa.py_buffer(offsets), pa.py_buffer(values))
        numbers = np.frombuffer(values, kind)
        if offsets:
            return pa.LargeListArray.from_arrays(np.frombuffer(offsets, np.int64), numbers)
        bits = None if valid is None else pa.py_buffer(np.packbits(np.frombuffer(valid, bool), bitorder="little"))
        return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [bits, pa.py_buffer(values)])

    return pa.record_batch([array(*parts[1:]) for parts in batch], names=[parts[0] for parts in batch])


def to_frame(batches: Iterable[pa.RecordBatch]) -> pd.DataFrame:
    """Its whole numbers are signed wherever they fit, as those of `pandas.read_csv` are."""
    tables = [pa.Table.from_batches([batch]) for batch in batches]
    frame: pd.DataFrame = pa.concat_tables(tables, promote_options="default").to_pandas(split_blocks=True)
    for name in frame.columns[frame.dtypes == np.uint64]:
        if (signed := frame[name].to_numpy().view(np.int64)).min(initial=0) >= 0:
            frame[name] = signed
    return frame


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
