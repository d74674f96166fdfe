"""The installed package against the command, in every kind of selection. node/python/system-test runs it."""

import io
import json
import os
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import thresher

SAMPLES = {
    "default": (["--frames=3000", "--signal-share=0.05"], ["hits", "tracks", "vertices"]),
    "pixels": (["--frames=3000", "--signal-share=0.02"], ["hits", "tracks", "vertices"]),
    "velo": (["--frames=10"], ["hits", "tracks", "track_hits"]),
    "velo-strips": (["--frames=10"], ["hits", "tracks"]),
    "calorimeter": (["--frames=50"], ["hits", "tracks"]),
    "xenon": (["--frames=10"], ["pods", "pulses", "events", "waveforms"]),
}


def command(*words: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([os.environ["THRESHER"], *map(str, words)], capture_output=True, text=True, check=False)


def output(*words: object) -> str:
    ended = command(*words)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Has PRESET.mid, which keeps every frame."""
    folder = tmp_path_factory.mktemp("samples")
    for preset, (flags, _) in SAMPLES.items():
        output("simulate", folder / preset, f"--preset={preset}", *flags)
        tables = [f"--{file.suffixes[0][1:]}={file}" for file in folder.glob(f"{preset}.*.csv")]
        keep_all = [f"--preset={preset}", "--set=selection.prescale=1", *tables]
        output("replay", folder / f"{preset}.chunks", *keep_all, "--out", folder / f"{preset}.mid")
    return folder


@pytest.mark.parametrize("preset", SAMPLES)
def test_read_gives_the_tables_that_dump_prints_whole_or_in_pieces(folder: Path, preset: str) -> None:
    path = folder / f"{preset}.mid"
    for table in ["frames", "runs", *SAMPLES[preset][1]]:
        words = {"frames": ["dump"], "runs": ["runs"]}.get(table, ["dump", f"--{table.replace('_', '-')}"])
        text, read = pd.read_csv(io.StringIO(output(*words, path)), dtype=str).fillna(""), thresher.read(path, table)
        assert list(read) == list(text) and len(read) == len(text) > 0
        for name, cells in text.items():
            if pd.api.types.is_numeric_dtype(read[name]):
                # The CSV rounds these.
                half_a_digit = {"drift_ns": 0.05, "baseline_counts": 0.05, "depth_mm": 0.005}.get(str(name), 0)
                wanted = cells.replace("", "nan").astype(float).astype(read[name].dtype)
                np.testing.assert_allclose(read[name], wanted, rtol=0, atol=half_a_digit)
            elif str(name).startswith("samples"):
                assert np.array_equal(np.concatenate(read[name]), np.array(" ".join(cells).split(), np.float32))
            else:
                assert read[name].tolist() == cells.tolist()
        pieces = list(thresher.read_pieces(path, table, rows=5000))
        pd.testing.assert_frame_equal(pd.concat(pieces, ignore_index=True), read)
        assert len(pieces) > 1 or len(read) < 20_000
        read.loc[0, "run"] = 99
        assert read["run"][0] == 99


@pytest.mark.parametrize("preset", SAMPLES)
def test_select_gives_what_a_replay_of_the_same_hits_gives(folder: Path, preset: str, tmp_path: Path) -> None:
    path, again = folder / f"{preset}.mid", tmp_path / "again.mid"
    (tmp_path / "hits.csv").write_text(output("dump", path, "--hits"))
    tables = {file.suffixes[0][1:]: file for file in folder.glob(f"{preset}.*.csv")}
    flags = [f"--preset={preset}", "--set=selection.prescale=7", *(f"--{name}={it}" for name, it in tables.items())]
    output("replay", tmp_path / "hits.csv", *flags, "--out", again, "--summary", tmp_path / "summary.json")
    summary, hits = json.loads((tmp_path / "summary.json").read_text()), thresher.read(path, "hits")
    settings = {"selection.prescale": np.int64(7)}
    for selector in [
        thresher.Selector(preset, settings, backend="reference", **tables),
        thresher.Selector(settings=settings, recording=path, threads=2),
    ]:
        for result in [selector(hits), selector(hits.sort_values("frame", ascending=False, kind="stable"))]:
            for table in ["frames", *SAMPLES[preset][1]]:
                pd.testing.assert_frame_equal(result.table(table), thresher.read(again, table))
            assert all(result.summary[key] == summary[key] for key in ["frames", "kept", "settings_hash"])
            assert result.histograms == thresher.histograms(again)


def test_hits_and_tables_may_come_in_any_usual_form(folder: Path) -> None:
    hits = thresher.read(folder / "pixels.mid", "hits")[["frame", "pixel_id", "time_ns"]]
    selector = thresher.Selector("pixels", sensors=pd.read_csv(folder / "pixels.sensors.csv"))
    wanted = selector(hits).table()
    assert "vertex" in set(wanted.reason)
    for form in [
        {name: cells.to_numpy(np.uint32) for name, cells in hits.items()},
        hits.to_dict("list"),
        hits.to_records(index=False),
        pa.table(hits),
        hits.set_index("frame"),
        hits.astype(float),
        hits.astype(str),
        hits.astype({"time_ns": "category", "frame": "Int32"}),
        hits.rename(columns={"frame": "frameId"}).assign(when=pd.Timestamp(0), note=None),
    ]:
        pd.testing.assert_frame_equal(selector(form).table(), wanted)
    empty_frame = pd.concat([hits, pd.DataFrame({"frame": [10**6]})])
    assert selector(empty_frame).summary["frames"] == hits.frame.nunique() + 1


def test_samples_may_be_arrays_or_lists(folder: Path) -> None:
    pods, selector = thresher.read(folder / "xenon.mid", "hits"), thresher.Selector(recording=folder / "xenon.mid")
    for convert in [np.array, np.ndarray.tolist, lambda it: it.astype(float), lambda it: it.reshape(-1, 1)]:
        result = selector(pods.assign(samples=pods.samples.map(convert)))
        pd.testing.assert_frame_equal(result.table("pulses"), thresher.read(folder / "xenon.mid", "pulses"))


def test_an_error_has_the_words_of_the_command_line(folder: Path) -> None:
    hits = {"frame": [1, 1], "layer": [0, 9], "x": [1.0, 2.0], "y": [1.0, 2.0], "z": [1.0, 2.0]}
    for call, words in [
        (lambda: thresher.read("none.mid"), ["dump", "none.mid"]),
        (lambda: thresher.histograms(folder / "velo.chunks"), ["dump", "--histograms", folder / "velo.chunks"]),
        (lambda: thresher.Selector(settings={"score.treshold": 1}), ["config", "--set=score.treshold=1"]),
        (lambda: thresher.Selector("pixels"), ["replay", folder / "pixels.chunks", "--preset=pixels"]),
        (lambda: thresher.Selector("pixel"), ["config", "--preset=pixel"]),
    ]:
        with pytest.raises(thresher.Error) as raised:
            call()
        assert f"error: {raised.value}" in command(*words).stderr
    for call, cause in [
        (lambda: thresher.read(folder / "velo.mid", "pulses"), "but frames, hits, tracks"),
        (lambda: thresher.select(hits), 'row 1: `layer` is "9"'),
        (lambda: thresher.select(hits | {"frame": [1.5, 2]}), 'row 0: `frame` is "1.5"'),
        (lambda: thresher.select(hits | {"z": [1.0]}), "`z` does not have 2 rows"),
        (lambda: thresher.select({"frame": [1]}), "no column is named `layer`"),
    ]:
        with pytest.raises(thresher.Error, match=cause):
            call()


def test_other_threads_run_during_a_selection(folder: Path) -> None:
    hits = thresher.read(folder / "default.mid", "hits")
    worker = threading.Thread(target=thresher.Selector(backend="reference", threads=1), args=[hits])
    worker.start()
    turns = 0
    while worker.is_alive():
        turns += 1
        time.sleep(0.001)
    assert turns > 10
