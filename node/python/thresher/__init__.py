"""Read thresher's recordings, and run its selections on columns in memory.

    hits = thresher.read("kept.mid", "hits")
    result = thresher.select(hits, preset="pixels", sensors="sensors.csv", settings={"score.threshold": 20})
    result.table("frames"), result.summary, result.histograms

What the command line prints as an error is raised as `Error`. Its warnings go to `logging`.
"""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from . import _native
from ._columns import Parts, count_rows, from_table, to_frame
from ._native import Error

if TYPE_CHECKING:
    from hist import Hist

__all__ = ["Error", "Result", "Selector", "histograms", "read", "read_pieces", "select"]
__version__ = _native.build

File = str | os.PathLike[str]


def read(path: File | Sequence[File], table: str = "frames") -> pd.DataFrame:
    """A table of a recording, of a folder of them, or of several.

    `table` is "frames" for the kept frames, "runs", or a flag of `thresher dump`, such as "hits", "tracks" or "pulses".
    A blank is NaN.
    """
    return to_frame(_native.Reader(_paths(path), table))


def read_pieces(path: File | Sequence[File], table: str = "frames", rows: int = 1_000_000) -> Iterator[pd.DataFrame]:
    """As `read`, in pieces of about so many rows, so that memory does not grow with the recording.

    The rows of one frame are in one piece.
    """
    waiting: list[list[Parts]] = []
    count, has_yielded = 0, False
    for batch in _native.Reader(_paths(path), table):
        waiting.append(batch)
        if (count := count + count_rows(batch)) >= rows:
            yield to_frame(waiting)
            waiting, count, has_yielded = [], 0, True
    if count or not has_yielded:
        yield to_frame(waiting)


def histograms(path: File | Sequence[File]) -> dict[str, "Hist[Any]"]:
    """The histograms of recordings, summed, by name."""
    return _hists(_native.histograms(_paths(path)))


class Result:
    """What a replay of the hits would have stored and said."""

    def __init__(self, output: _native.Output) -> None:
        self._output = output

    def table(self, name: str = "frames") -> pd.DataFrame:
        """Any table that `read` gives of a recording, but "runs"."""
        return to_frame(self._output.table(name))

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What `--summary` writes: the totals, the settings and the problems."""
        return dict(json.loads(self._output.summary()))

    @cached_property
    def histograms(self) -> dict[str, "Hist[Any]"]:
        """Of all the frames, by name."""
        return _hists(self._output.histograms())


class Selector:
    """A selection with its settings and its backend, to be called on hits again and again, from any thread.

    `settings` maps names such as "score.threshold" to values. Any further keyword is a flag of `thresher replay`:
    `config`, `backend`, `threads`, `simd`, `chunk_bytes`, or a table such as `sensors`, `mask` or `channels`, which is
    a file or a DataFrame. What these leave open is taken from `recording`, if one is named.
    """

    def __init__(
        self,
        preset: str | None = None,
        settings: Mapping[str, Any] | None = None,
        *,
        recording: File | None = None,
        **flags: File | int | pd.DataFrame | None,
    ) -> None:
        arguments = [f"--set={name}={_toml(value)}" for name, value in (settings or {}).items()]
        with TemporaryDirectory() as folder:
            for name, value in ({"preset": preset, "recording": recording} | flags).items():
                if isinstance(value, pd.DataFrame):
                    value.to_csv(file := Path(folder, f"{name}.csv"), index=any(value.index.names))
                    value = file
                if value is not None:
                    arguments.append(f"--{name.replace('_', '-')}={value}")
            self._selector = _native.Selector(arguments)

    def __call__(self, hits: Any) -> Result:  # noqa: ANN401 - anything that gives columns by name
        """`hits` has the columns that `thresher import` takes, and that `read(path, "hits")` gives.

        It is a DataFrame, a dict of arrays, a structured array or an Arrow table. Do not change it during the call.
        """
        return Result(self._selector.select(list(from_table(hits))))


def select(
    hits: Any,  # noqa: ANN401 - anything that gives columns by name
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    recording: File | None = None,
    **flags: File | int | pd.DataFrame | None,
) -> Result:
    """Runs a selection on hits in memory. See `Selector`, which does so many times."""
    return Selector(preset, settings, recording=recording, **flags)(hits)


def _paths(path: File | Sequence[File]) -> Sequence[File]:
    return [path] if isinstance(path, str | os.PathLike) else list(path)


def _toml(value: object) -> str:
    return json.dumps(np.asarray(value).tolist())


def _hists(text: str) -> dict[str, "Hist[Any]"]:
    # It takes long to import.
    from hist import Hist

    return {name: Hist(histogram) for name, histogram in json.loads(text).items()}
