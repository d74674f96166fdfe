"""ROOT files in, and pandas and hist out."""

import io
import json
import subprocess
from pathlib import Path

import awkward
import boost_histogram
import hist
import numpy as np
import pandas
import pytest
import uproot
from harness import ROOT, THRESHER, run

SCRIPT = ROOT / "replay/src/import/root_to_csv.py"
INNER, OUTER, OTHER_STATION = 1, 3 << 10 | 1, 1 << 12 | 2 << 10 | 1
SENSORS = {
    "vx": [23.0, 0.0, 80.0], "vy": [-10.0, 85.0, 0.0], "vz": [5.0, -20.0, 300.0],
    "rowx": [0.0, -0.08, 0.0], "rowy": [0.08, 0.0, 0.08], "rowz": [0.0, 0.0, 0.0],
    "colx": [0.0, 0.0, 0.0], "coly": [0.0, 0.0, 0.0], "colz": [-0.08, 0.08, 0.08],
}  # fmt: skip


def write_root(path: Path, frames: list[tuple[int, int, list[int]]], key: str = "id", omit: str = "") -> Path:
    runs, numbers, pixels = zip(*frames, strict=True)
    sensors = {key: np.array([INNER, OUTER, OTHER_STATION], "u4")} | {n: np.array(v) for n, v in SENSORS.items()}
    entries = {
        "runId": np.array(runs, "u4"),
        "frameId": np.array(numbers, "u8"),
        "hit_pixelid": awkward.values_astype(awkward.Array(pixels), "uint32"),
    }
    with uproot.recreate(path) as file:
        for name, tree in {"alignment/sensors": sensors, "mu3e": entries}.items():
            file.mktree(name, {branch: values for branch, values in tree.items() if branch != omit})
    return path


def pipe(root: Path, out: Path) -> subprocess.CompletedProcess[str]:
    line = '"$0" "$1" | "$2" import - --out "$3"'
    command: list[str | Path] = ["bash", "-c", line, SCRIPT, root, THRESHER, out]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


def dump(*arguments: str | Path) -> pandas.DataFrame:
    return pandas.read_csv(io.StringIO(run(THRESHER, "dump", *arguments)))


@pytest.mark.parametrize("key", ["id", "sensor"])
def test_a_root_file_imports_with_its_runs_gaps_and_empty_frames(tmp_path: Path, key: str) -> None:
    frames = [
        (7, 2**40, [OUTER << 16 | 2 << 8 | 1, INNER << 16 | 255 << 8 | 249]),
        (7, 3, [OTHER_STATION << 16]),
        (7, 4, []),
        (9, 3, [INNER << 16]),
    ]
    root = write_root(tmp_path / "run.root", frames, key)
    done = pipe(root, tmp_path / "piped.mid")
    assert "4 frames with 3 hits" in done.stdout and "1 hits of other stations" in done.stderr
    hits = dump("--hits", tmp_path / "piped.mid", tmp_path / "piped.1.mid")
    expected = [[7, 2**40, 0, 23, 9.96, -15.44], [7, 2**40, 3, -0.12, 85, -19.8], [9, 3, 0, 23, -9.96, 4.96]]
    np.testing.assert_allclose(hits, expected, rtol=0, atol=1e-5)

    run(THRESHER, "replay", root, "--set", "selection.prescale=1", "--out", tmp_path / "all.mid")
    assert dump(tmp_path / "all.mid")[["run", "frame", "hits"]].values.tolist() == [[7, 3, 0], [7, 4, 0], [7, 2**40, 2]]


def test_a_bad_root_file_gets_a_clear_error_and_leaves_no_output(tmp_path: Path) -> None:
    good = [(1, frame, [INNER << 16]) for frame in range(3000)]
    (tmp_path / "text.root").write_text("frame,layer,x,y,z\n")
    (tmp_path / "cut.root").write_bytes(write_root(tmp_path / "whole.root", good).read_bytes()[:3000])
    for root, cause in {
        tmp_path / "text.root": "not a ROOT file",
        tmp_path / "cut.root": "cannot convert",
        write_root(tmp_path / "branch.root", good, omit="hit_pixelid"): "no branch hit_pixelid",
        write_root(tmp_path / "twice.root", good + good[:1]): "same runId and frameId",
        # By then, the script has printed thousands of sound rows.
        write_root(tmp_path / "sensor.root", [*good, (1, 3000, [77 << 16])]): "sensor 77",
    }.items():
        done = pipe(root, tmp_path / "out.mid")
        assert done.returncode == 1 and cause in done.stderr and "Traceback" not in done.stderr, done.stderr
        with pytest.raises(AssertionError, match=cause):
            run(THRESHER, "import", root, "--out", tmp_path / "out.mid")
        assert list(tmp_path.glob("out*")) == []


def test_pandas_reads_every_dump_without_options(beam: Path, tmp_path: Path) -> None:
    kept = tmp_path / "kept.mid"
    run(THRESHER, "replay", beam, "--set", "selection.prescale=1000", "--out", kept)
    frames, hits, tracks = dump(kept), dump("--hits", kept), dump("--tracks", kept)
    assert set(frames.reason) == {"vertex", "prescale"}
    assert hits.groupby("frame").size().to_dict() == frames[frames.hits > 0].set_index("frame").hits.to_dict()
    vertices = frames[frames.reason == "vertex"]
    sums = tracks.eval("p = sqrt(px_mev**2 + py_mev**2 + pz_mev**2)").groupby("frame").sum()
    np.testing.assert_allclose(sums.p, vertices.energy_mev, atol=0.05)
    assert (sums.charge == 1).all()


def test_hist_and_boost_histogram_load_the_histograms(beam: Path, tmp_path: Path) -> None:
    run(THRESHER, "replay", beam, "--out", tmp_path / "kept.mid", "--summary", tmp_path / "summary.json")
    exported = json.loads(run(THRESHER, "dump", "--histograms", tmp_path / "kept.mid"))
    for counted in json.loads((tmp_path / "summary.json").read_text())["histograms"]:
        for load in (hist.Hist, boost_histogram.Histogram):
            assert load(exported[counted["name"]]).values(flow=True).tolist() == counted["counts"]
    assert hist.Hist(exported["hits_layer0"]).sum(flow=True) == 40_000
    assert hist.Hist(exported["positron_momentum"]).axes[0].label == "positron momentum / MeV"
