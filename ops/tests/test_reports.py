"""The reports of `replay` and `validate`, in headless Chromium."""

import csv
import json
import re
import time
from pathlib import Path
from typing import Any

import pytest
from browser import assert_drawn, assert_fits, assert_fits_every_screen
from harness import THRESHER, Word, run
from playwright.sync_api import Page, expect


@pytest.fixture(scope="module")
def decays(tmp_path_factory: pytest.TempPathFactory) -> Path:
    prefix = tmp_path_factory.mktemp("signal") / "signal"
    run(THRESHER, "simulate", prefix, "--frames", 2000, "--signal", "--truth")
    return prefix


def show(page: Page, folder: Path, *arguments: Word, status: int = 0) -> dict[str, Any]:
    """Opens the command's report, and returns its summary."""
    run(THRESHER, *arguments, "--report", folder / "report.html", "--summary", folder / "summary.json", status=status)
    page.goto((folder / "report.html").as_uri())
    return dict(json.loads((folder / "summary.json").read_text()))


def assert_shows(page: Page, text: str) -> None:
    expect(page.locator("#problems")).to_contain_text(text)
    expect(page.locator("#state")).to_have_text("needs attention")


@pytest.mark.parametrize("width", [390, 1500])
def test_a_report_says_where_it_comes_from(beam: Path, reference: Path, tmp_path: Path, page: Page, width: int) -> None:
    page.set_viewport_size({"width": width, "height": 900})
    source = tmp_path / "<b>&amp; beam.chunks"
    source.symlink_to(beam)
    summary = show(page, tmp_path, "replay", source, "--reference", reference, "--set", "selection.prescale=9000")
    assert summary["warnings"] == summary["problems"] == []
    expect(page.locator("#state")).to_have_text("healthy")
    expect(page.locator("#tiles")).to_contain_text("50,000 in all")
    assert_drawn(page, {"#events": 2, "#maps": 4, "#histograms": 15})
    assert_fits(page)
    today = time.strftime("%Y-%m-%d", time.gmtime((tmp_path / "report.html").stat().st_mtime))
    for fact in (f"thresher replay '{source}' --reference", summary["build"], summary["settings_hash"], today):
        expect(page.locator("#job")).to_contain_text(fact)
    expect(page.locator("#details tr", has_text="selection.prescale")).to_contain_text("9000")
    expect(page.locator("#reference")).to_contain_text(str(reference))
    expect(page.locator("img, b")).to_have_count(0)


def test_a_report_on_a_file_that_is_cut_short_says_so(beam: Path, tmp_path: Path, page: Page) -> None:
    (tmp_path / "cut.chunks").write_bytes(beam.read_bytes()[: 5 << 20])
    show(page, tmp_path, "replay", tmp_path / "cut.chunks", status=3)
    assert_shows(page, "the input has 1 fault")


def test_a_report_on_a_recording_with_a_gap_gives_no_advice_about_a_ring(
    beam: Path, tmp_path: Path, page: Page
) -> None:
    run(THRESHER, "replay", beam, "--out", tmp_path / "all.mid", "--set", "selection.prescale=1")
    whole = (tmp_path / "all.mid").read_bytes()
    (tmp_path / "gap.mid").write_bytes(whole[: len(whole) // 3] + whole[2 * len(whole) // 3 :])
    (tmp_path / "cut.chunks").write_bytes(beam.read_bytes()[: 5 << 20])
    for name in ("gap.mid", "cut.chunks"):
        show(page, tmp_path, "replay", tmp_path / name, "--force", status=3)
        expect(page.locator("#problems")).not_to_contain_text(re.compile(r"\bring\b"))
    assert_shows(page, "1 chunk lost")


def test_a_report_lists_its_tables_its_shard_and_its_kept_frames(tmp_path: Path, page: Page) -> None:
    run(THRESHER, "simulate", tmp_path / "raw", "--preset", "pixels", "--frames", 20_000, "--signal-share", "0.01")
    (tmp_path / "mask.csv").write_text("sensor\n1091\n")
    tables = ("--sensors", tmp_path / "raw.sensors.csv", "--mask", tmp_path / "mask.csv")
    summary = show(page, tmp_path, "replay", tmp_path / "raw.chunks", "--preset", "pixels", *tables, "--shard", "1/2")
    expect(page.locator("#job")).to_contain_text(f"{sum(summary['kept'].values()):,} of {summary['frames']:,}")
    expect(page.locator("#job")).to_contain_text("shard 1/2 of the input")
    expect(page.locator("main")).not_to_contain_text("all of the input")
    expect(page.locator("#tables details", has_text="The table mask")).to_contain_text("sensors: 1091")
    expect(page.locator("#tables details", has_text="The table sensors")).to_contain_text("id: 1091;")
    assert_fits_every_screen(page)


@pytest.mark.parametrize(
    ("preset", "frames", "absent", "problem"),
    [
        ("default", 3, [], None),
        ("velo", 40, [17], "module 17 is dead"),
        ("calorimeter", 40, [6, 7, 8], None),
    ],
)
def test_a_report_on_a_few_events_in_a_table_from_elsewhere(
    tmp_path: Path, page: Page, preset: str, frames: int, absent: list[int], problem: str | None
) -> None:
    """It has large frame numbers with gaps, and may lack a module, or the last planes as a smaller detector does."""
    run(THRESHER, "simulate", tmp_path / "own", "--preset", preset, "--frames", frames)
    keep_all = ("--preset", preset, "--set", "selection.prescale=1")
    run(THRESHER, "replay", tmp_path / "own.chunks", *keep_all, "--out", tmp_path / "own.mid")
    hits = csv.DictReader(run(THRESHER, "dump", tmp_path / "own.mid", "--hits").splitlines())
    rows = [
        f"{10**12 + 7 * int(hit['frame'])},{hit['layer']},{hit['x']},{hit['y']},{hit['z']}\r\n"
        for hit in hits
        if int(hit["layer"]) not in absent
    ]
    (tmp_path / "hits.csv").write_text("frame,layer,x,y,z\r\n" + "".join(rows))
    summary = show(page, tmp_path, "replay", tmp_path / "hits.csv", *keep_all)
    assert [it["text"] for it in summary["problems"]] == ([problem] if problem else [])
    expect(page.locator("#frame")).to_contain_text("frame 1000000000")
    expect(page.locator("main")).not_to_contain_text(re.compile(r"NaN|undefined|(?<![\d,.])1 (chunk|frame|slot)s"))
    assert_fits_every_screen(page)


def test_an_alarm_links_to_the_histogram_that_differs(beam: Path, reference: Path, tmp_path: Path, page: Page) -> None:
    summary = show(page, tmp_path, "replay", beam, "--reference", reference, "--set", "detector.field_tesla=-0.9")
    (problem,) = (problem for problem in summary["problems"] if problem["kind"] == "unlike_reference")
    figure = page.locator("#histogram-positron_momentum")
    title = figure.locator("figcaption span").first.inner_text()
    assert title in problem["text"]
    page.locator("#problems a", has_text=title).click()
    expect(figure).to_be_in_viewport()
    expect(figure).to_contain_text(f"{problem['figures']['positron_momentum']:.2f} from the reference")

    (axis,), counts = next(
        (it["axes"], it["counts"]) for it in summary["histograms"] if it["name"] == "positron_momentum"
    )
    x = figure.evaluate("(figure, value) => figure.chart.valToPos(value, 'x')", 40.5 * axis["high"] / axis["bins"])
    figure.locator(".u-over").hover(position={"x": x, "y": 20})
    expect(figure.locator("small")).to_contain_text(f": {counts[41]:,}; the reference has")


def test_a_validation_says_what_it_cannot_know(tmp_path: Path, page: Page) -> None:
    run(THRESHER, "simulate", tmp_path / "raw", "--preset", "pixels", "--frames", 2000, "--signal", "--truth")
    (tmp_path / "raw.decay_hits.csv").unlink()
    show(page, tmp_path, "validate", tmp_path / "raw", "--preset", "pixels")
    expect(page.locator("#frames-kept tr", has_text="true candidate")).to_contain_text("unknown")
    run(THRESHER, "simulate", tmp_path / "beam", "--frames", 2000, "--truth")
    show(page, tmp_path, "validate", tmp_path / "beam", "--force")
    assert_shows(page, "the samples hold no signal decay")


def test_a_report_on_a_failed_comparison_says_so(beam: Path, tmp_path: Path, page: Page) -> None:
    run(THRESHER, "replay", beam, "--out", tmp_path / "kept.mid")
    show(page, tmp_path, "replay", tmp_path / "kept.mid", "--compare", "--preset", "thesis", status=1)
    assert_shows(page, "verdicts differ from those recorded")


def test_a_report_on_nothing_draws_nothing(tmp_path: Path, page: Page) -> None:
    (tmp_path / "empty.chunks").write_bytes(bytes(2 << 20))
    show(page, tmp_path, "replay", tmp_path / "empty.chunks")
    assert_shows(page, "the input holds no frames")
    expect(page.locator("canvas:visible")).to_have_count(0)
    expect(page.locator("main")).not_to_contain_text(re.compile("NaN|undefined"))


@pytest.mark.parametrize("width", [390, 1500])
def test_a_validation_adds_the_efficiencies(decays: Path, beam: Path, tmp_path: Path, page: Page, width: int) -> None:
    page.set_viewport_size({"width": width, "height": 900})
    signal = show(page, tmp_path, "validate", decays, beam)["signal"]
    expect(page.locator("#state")).to_have_text("healthy")
    assert_drawn(page, {"#efficiencies": len(signal["efficiency"]), "#events": 2, "#maps": 4, "#histograms": 15})
    assert_fits(page)
    shown = float(page.locator("#frames-kept td").first.inner_text().split()[0])
    assert shown == pytest.approx(signal["kept"]["percent"], abs=0.01)
    assert page.eval_on_selector("figure:has(#losses)", "figure => figure.scrollHeight == figure.clientHeight")

    # Each end of Wilson's interval is the true share from which the count lies one standard deviation away.
    *_, upper, lower = page.eval_on_selector("#efficiencies figure:nth-child(2)", "figure => figure.chart.data")
    for one, *ends in zip(signal["efficiency"][1]["bins"], lower, upper, strict=True):
        count, trials = one["kept"]["count"], one["kept"]["of"]
        assert ends[0] < ends[1]
        for share in (end / 100 for end in ends):
            assert (count - trials * share) ** 2 == pytest.approx(trials * share * (1 - share), abs=1e-6)


def test_a_validation_that_loses_the_signal_says_so(decays: Path, tmp_path: Path, page: Page) -> None:
    signal = show(page, tmp_path, "validate", decays, "--set", "score.threshold=5")["signal"]
    assert signal["kept"]["percent"] < 50
    assert_shows(page, f"only {signal['kept']['percent']:.1f} % of the signal is kept")
    cut, _ = max(signal["lost_at"], key=lambda loss: loss[1]["count"])
    expect(page.locator("#losses tr", has_text=cut).first).to_be_in_viewport()
