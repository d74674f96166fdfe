"""ROOT files in, and pandas and hist out."""

import io
import json
import runpy
import subprocess
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import awkward
import boost_histogram
import hist
import numpy as np
import pandas
import pytest
import uproot
from harness import ROOT, SAMPLE_FRAMES, THRESHER, run

SCRIPT = ROOT / "replay/src/mu3e/import/root_to_csv.py"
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


def dump_import(table: Path, *flags: str | Path) -> object:
    run(THRESHER, "import", table, "--out", table.with_name("imported.mid"), "--force", *flags)
    return dump("--hits", table.with_name("imported.mid")).values.tolist()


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
    assert "4 frames with 3 hits" in done.stdout and "1 hit of other stations" in done.stderr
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


def copy_trees(out: Path, trees: dict[str, Any]) -> Path:
    with uproot.recreate(out) as file:
        for name, branches in trees.items():
            file.mktree(name, branches)
    return out


def test_a_root_file_is_read_whatever_its_name_and_as_a_sensor_table(tmp_path: Path) -> None:
    frames = [(7, 3, [INNER << 16])]
    own = dump_import(write_root(tmp_path / "run.root", frames))
    for name in ["a::b.root", "sim.root.1"]:
        assert dump_import((tmp_path / "run.root").rename(tmp_path / name)) == own
        (tmp_path / name).rename(tmp_path / "run.root")
    (tmp_path / "pixels.csv").write_text(f"run,frame,pixel_id\n7,3,{INNER << 16}\n")
    assert dump_import(tmp_path / "pixels.csv", "--sensors", tmp_path / "run.root") == own
    (tmp_path / "moved.csv").write_text("1,24,0,0,0,0,0,0,0,0\n")
    assert dump_import(tmp_path / "run.root", "--sensors", tmp_path / "moved.csv") == [[7, 3, 0, 24, 0, 0]]
    assert "frame 3" in run(THRESHER, "explain", tmp_path / "run.root", "--frame", 3)


def test_a_table_with_id_and_sensor_goes_by_id_and_two_geometries_are_refused(tmp_path: Path) -> None:
    root = write_root(tmp_path / "run.root", [(7, 3, [INNER << 16])])
    entries = uproot.open(root)["mu3e"].arrays(["runId", "frameId", "hit_pixelid"], how=dict)
    table = uproot.open(root)["alignment/sensors"].arrays(library="np")
    both = table | {"sensor": table["id"][::-1].copy()}
    twice = {name: np.tile(values, 2) for name, values in table.items()}
    for sensors in (both, twice):
        copy = copy_trees(tmp_path / "copy.root", {"alignment/sensors": sensors, "mu3e": entries})
        assert dump_import(copy) == dump_import(root)
    twice["vx"][0] += 1
    with pytest.raises(AssertionError, match="sensor 1 in two positions"):
        dump_import(copy_trees(tmp_path / "copy.root", {"alignment/sensors": twice, "mu3e": entries}))


def test_a_root_file_that_was_never_closed_is_named_as_such(tmp_path: Path) -> None:
    root = write_root(tmp_path / "run.root", [(7, 3, [INNER << 16])], omit="vx")
    with root.open("r+b") as file:
        file.seek(16)  # fSeekFree
        file.write(bytes(4))
    with pytest.raises(AssertionError, match="never closed"):
        dump_import(root)


def test_run_and_frame_may_stand_in_a_header_branch(tmp_path: Path) -> None:
    root = write_root(tmp_path / "run.root", [(7, 3, [INNER << 16])])
    # uproot writes no list of leaves, so the branch is given as it reads one.
    header = np.array([(3, 7, 0, 0)], [(name, "i4") for name in ("event", "run", "type", "setup")])
    tree = MagicMock(num_entries=1)
    tree.__contains__.side_effect = {"Header", "hit_pixelid"}.__contains__
    tree["Header"].array.return_value = header
    read_ids = runpy.run_path(str(SCRIPT))["read_ids"]
    assert np.array_equal(read_ids({"mu3e": tree}), read_ids(uproot.open(root)))


def branches(root: Path, tree: str = "mu3e") -> dict[str, list[object]]:
    return {name: values.tolist() for name, values in uproot.open(root)[tree].arrays(how=dict).items()}


@pytest.fixture(scope="module")
def simulated(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Raw hits in a file like the simulation's, with a recurl hit in each frame, and `direct.mid` beside it."""
    folder = tmp_path_factory.mktemp("raw")
    run(THRESHER, "simulate", folder / "raw", "--preset", "pixels", "--frames", 2500, "--signal-share", "0.01")
    replay: list[str | Path] = [THRESHER, "replay", folder / "raw.chunks", "--preset", "pixels"]
    replay += ["--sensors", folder / "raw.sensors.csv"]
    run(*replay, "--out", folder / "direct.mid")
    run(*replay, "--set", "selection.prescale=1", "--out", folder / "all.mid")
    recurls = pandas.DataFrame({"frame": range(2500), "pixel_id": OTHER_STATION << 16, "time_ns": 56})
    hits = pandas.concat([dump("--hits", folder / "all.mid"), recurls]).sort_values("frame", kind="stable")
    counts, numbers = hits.groupby("frame").size().to_numpy(), np.arange(2500, dtype="u8")
    entries = {
        "frameId": numbers,
        "runId": np.zeros(2500, "u4"),
        "mc_rngState": awkward.Array([f"state {number}" for number in numbers]),
        "hit_pixelid": awkward.unflatten(hits.pixel_id.to_numpy("u4"), counts),
        "hit_timestamp": awkward.unflatten(((hits.frame * 64 + hits.time_ns) // 8).to_numpy("u4"), counts),
        "hit_tot": awkward.unflatten((hits.pixel_id % 31).to_numpy("i4"), counts),
        "tilehit_time": awkward.unflatten(numbers / 3, 1),
    }
    sensors = {name: column.to_numpy() for name, column in pandas.read_csv(folder / "raw.sensors.csv").items()}
    trees = {"mu3e": entries, "alignment/sensors": sensors, "mu3e_mchits": {"tid": np.arange(5)}}
    return copy_trees(folder / "run.root", trees)


def test_raw_hits_from_a_root_file_are_judged_alike_and_exported_with_every_branch(
    simulated: Path, tmp_path: Path
) -> None:
    kept, out = tmp_path / "kept.mid", tmp_path / "a::b.root"
    run(THRESHER, "replay", simulated, "--preset", "pixels", "--out", kept)
    frames = dump(kept)
    pandas.testing.assert_frame_equal(frames.eval("hits = hits - 1"), dump(simulated.with_name("direct.mid")))
    assert {"vertex", "neighbour"} <= set(frames.reason)

    entries = [int(line) for line in run(THRESHER, "export", kept, "--from", simulated, "--entries").split()]
    assert entries == frames.frame.tolist()
    run(THRESHER, "export", kept, "--from", simulated, "--out", out)
    copy = out.rename(tmp_path / "kept.root")
    assert branches(copy) == {name: [values[at] for at in entries] for name, values in branches(simulated).items()}
    assert branches(copy, "alignment/sensors") == branches(simulated, "alignment/sensors")


def test_recorded_raw_hits_are_exported_and_come_back_word_for_word(simulated: Path, tmp_path: Path) -> None:
    kept, again, out = tmp_path / "kept.mid", tmp_path / "again.mid", tmp_path / "kept.root"
    run(THRESHER, "replay", simulated, "--preset", "pixels", "--out", kept)
    run(THRESHER, "export", kept, "--out", out)
    run(THRESHER, "replay", out, "--preset", "pixels", "--out", again)
    for table in [[], ["--hits"]]:
        pandas.testing.assert_frame_equal(dump(again, *table), dump(kept, *table))
    hits = dump("--hits", kept)
    assert (hits.extra_bits == hits.pixel_id % 31).all() and set(hits.layer) == {0, 1, 2, 3, 4}

    (tmp_path / "fine.csv").write_text(f"frame,layer,pixel_id,time_ns,extra_bits\n5,0,{INNER << 16},3,9\n5,4,1,0,2\n")
    flags: list[str | Path] = ["--preset", "pixels", "--sensors", out, "--set", "selection.prescale=1"]
    run(THRESHER, "replay", tmp_path / "fine.csv", *flags, "--out", kept, "--force")
    run(THRESHER, "export", kept, "--out", out, "--force")
    written = branches(out)
    assert [written[name] for name in ["hit_timestamp", "hit_tot", "other_words"]] == [[[3]], [[9]], [[1, 2 << 8]]]


@pytest.mark.parametrize(
    ("preset", "trees"),
    [
        ("pixels", "vertices tracks"),
        ("default", "vertices hits"),
        ("calorimeter", "tracks"),
        ("xenon", "pulses events"),
    ],
)
def test_an_export_has_the_tables_that_dump_prints(preset: str, trees: str, tmp_path: Path) -> None:
    signal = ["--signal"] if "vertices" in trees else []
    run(THRESHER, "simulate", tmp_path / "s", "--preset", preset, "--frames", 40, *signal)
    tables = [f"--{file.suffixes[0][1:]}={file}" for file in tmp_path.glob("s.*.csv")]
    run(THRESHER, "replay", tmp_path / "s.chunks", "--preset", preset, *tables, "--out", tmp_path / "kept.mid")
    run(THRESHER, "export", tmp_path / "kept.mid", "--out", tmp_path / "kept.root")
    for tree in ["frames", *trees.split()]:
        printed = dump(tmp_path / "kept.mid", *([] if tree == "frames" else [f"--{tree}"]))
        written = uproot.open(tmp_path / "kept.root")[tree].arrays(library="np")
        assert list(written) == list(printed) and (len(printed) > 0 or tree == "frames")
        for name, cells in printed.items():
            if written[name].dtype.kind in "iuf":
                blank = np.nan if written[name].dtype.kind == "f" else -1
                np.testing.assert_allclose(written[name], cells.fillna(blank).astype(float), rtol=1e-6, atol=0.05)
            else:
                assert list(written[name]) == cells.astype(object).fillna("").tolist()


def test_a_frame_of_a_root_file_is_explained_as_after_an_import(simulated: Path, tmp_path: Path) -> None:
    flags: list[str | int] = ["--preset", "pixels", "--chunk-bytes", 65536]
    run(THRESHER, "import", simulated, *flags, "--out", tmp_path / "all.mid")
    for frame in [10, uproot.open(simulated)["mu3e"].num_entries - 2]:
        told = [run(THRESHER, "explain", it, *flags, "--frame", frame) for it in (simulated, tmp_path / "all.mid")]
        assert told[0] == told[1] and "Hits in layer 3" in told[0]


def test_an_export_that_cannot_be_made_says_why_and_leaves_no_file(simulated: Path, beam: Path, tmp_path: Path) -> None:
    points, out = tmp_path / "points.mid", tmp_path / "out.root"
    run(THRESHER, "replay", beam, "--run", 5, "--out", points)
    for flags, cause in [
        (["--out", out, "--from", simulated], "is it the file that was replayed"),
        (["--out", tmp_path / "out.mid"], "end its name in .root"),
        (["--out", simulated, "--from", simulated, "--force"], "is an input"),
    ]:
        with pytest.raises(AssertionError, match=cause):
            run(THRESHER, "export", points, *map(str, flags))
        assert list(tmp_path.iterdir()) == [points]


def test_pandas_reads_every_dump_without_options(beam: Path, tmp_path: Path) -> None:
    kept = tmp_path / "kept.mid"
    run(THRESHER, "replay", beam, "--set", "selection.prescale=1000", "--out", kept)
    frames, hits, tracks = dump(kept), dump("--hits", kept), dump("--tracks", kept)
    assert set(frames.reason) == {"vertex", "prescale", "too_many_candidates"}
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
    assert hist.Hist(exported["hits_layer0"]).sum(flow=True) == SAMPLE_FRAMES
    assert hist.Hist(exported["positron_momentum"]).axes[0].label == "positron momentum / MeV"
    with uproot.recreate(tmp_path / "histograms.root") as file:
        for name, histogram in exported.items():
            file[name] = hist.Hist(histogram)
    assert uproot.open(tmp_path / "histograms.root")["hits_layer0"].values(flow=True).sum() == SAMPLE_FRAMES
