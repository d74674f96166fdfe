"""The live page and the reports, in headless Chromium."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import THRESHER, Processes, run
from playwright.sync_api import Page, expect, sync_playwright

# Only data is drawn in colour: axes, grids and layers are grey.
COLOURED_PIXELS = """canvases => canvases.map(canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((red, at) => at % 4 === 0 && data[at + 3] > 128 && Math.abs(red - data[at + 2]) > 70).length;
})"""


@pytest.fixture
def page() -> Iterator[Page]:
    """Fails the test if the page logs an error, or asks another server for anything."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1500, "height": 1000})
        complaints: list[str] = []
        requests: list[str] = []
        page.on("console", lambda message: complaints.append(message.text) if message.type == "error" else None)
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        expect.set_options(timeout=20_000)
        yield page
        assert complaints == []
        assert set(requests) <= {requests[0], requests[0] + "snapshot.json"}


def assert_drawn(page: Page, canvases: dict[str, int]) -> None:
    for section, count in canvases.items():
        expect(page.locator(f"{section} canvas")).to_have_count(count)
        assert min(page.eval_on_selector_all(f"{section} canvas", COLOURED_PIXELS)) > 50, section


def test_the_live_page_draws_and_moves(processes: Processes, reference: Path, page: Page) -> None:
    address, _ = processes.serve("demo", "--seconds", 120, "--threads", 1, "--dead", "1:3", "--reference", reference)
    page.goto(f"http://{address}/")
    expect(page.locator("#problems")).to_contain_text("layer 1 has")
    expect(page.locator("#candidate")).to_contain_text("sum of energies")
    for _ in range(4):
        frames = page.locator("#tiles small").first
        expect(frames).not_to_have_text(frames.inner_text())
    assert_drawn(page, {"#flow": 2, "#events": 2, "#maps": 4, "#histograms": 15})
    expect(page.locator("#reference")).to_contain_text(str(reference))

    page.click("#older")
    chosen = page.inner_text("#frame")
    page.click("#newer")
    expect(page.locator("#frame")).not_to_have_text(chosen)
    # The page must stop asking before the demo ends.
    page.close()


def test_a_report_is_the_same_page_in_one_file(beam: Path, reference: Path, tmp_path: Path, page: Page) -> None:
    report = tmp_path / "report.html"
    run(THRESHER, "replay", beam, "--report", report, "--reference", reference, "--out", tmp_path / "<b>&amp;.mid")
    page.goto(report.as_uri())
    expect(page.locator("#state")).to_have_text("healthy")
    expect(page.locator("#tiles")).to_contain_text("40,000 in all")
    assert_drawn(page, {"#events": 2, "#maps": 4, "#histograms": 15})
    expect(page.locator("#reference")).to_contain_text(str(reference))
    expect(page.locator("#details")).to_contain_text("<b>&amp;.mid")
    expect(page.locator("img, b")).to_have_count(0)


def test_a_validation_report_adds_the_efficiencies(beam: Path, tmp_path: Path, page: Page) -> None:
    report, table = tmp_path / "report.html", tmp_path / "table.json"
    run(THRESHER, "simulate", tmp_path / "signal", "--frames", 2000, "--signal", "--truth")
    run(THRESHER, "validate", tmp_path / "signal", beam, "--report", report, "--json", table)
    signal = json.loads(table.read_text())["signal"]
    page.goto(report.as_uri())
    assert_drawn(page, {"#efficiencies": len(signal["efficiency"]), "#events": 2, "#maps": 4, "#histograms": 15})
    shown = float(page.locator("#frames-kept td").first.inner_text().split()[0])
    assert shown == pytest.approx(signal["kept"]["percent"], abs=0.01)
