"""The live page, used as on shift."""

import os
import pty
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from browser import assert_drawn, assert_fits, assert_fits_every_screen
from harness import SAMPLE_FRAMES, THRESHER, Processes, Stand, free_address, run, wait_until
from playwright.sync_api import Page, expect


def assert_healthy(page: Page) -> None:
    expect(page.locator("#state")).to_have_text("healthy")
    expect(page.locator("#problems li")).to_have_count(0)


def assert_shows(page: Page, *texts: str) -> None:
    for text in texts:
        expect(page.locator("#problems")).to_contain_text(text)
    expect(page.locator("#state")).to_have_text("needs attention")


def press(page: Page, *keys: str) -> None:
    for key in keys:
        page.keyboard.press(key)


@pytest.mark.parametrize("preset", ["default", "pixels"])
def test_the_page_draws_moves_and_can_be_used_by_keyboard(
    processes: Processes, tmp_path: Path, page: Page, preset: str
) -> None:
    demo = processes.serve(tmp_path, "demo", "--preset", preset, "--seconds", 120, "--threads", 1, "--dead", "1:3")
    page.goto(f"http://{demo.address}/")
    expect(page.locator("#problems")).to_contain_text(
        re.compile(r"layer 1 has 6 dead sensors: ladder 3 .*sensors 0 to 5")
    )
    expect(page.locator("#candidate")).to_contain_text("vertex time" if preset == "pixels" else "sum of energies")
    for _ in range(3):
        frames = page.locator("#tiles small").first
        expect(frames).not_to_have_text(frames.inner_text())
    assert_drawn(page, {"#rate": 1, "#kept": 1, "#events": 3 if preset == "pixels" else 2, "#maps": 4})
    expect(page.locator("#histograms figure", has_text="vertex chi2").first).to_contain_text("% at 512 or above")
    if preset == "pixels":
        expect(page.locator("#lines")).to_contain_text("missing_energy")
        expect(page.locator("#tiles")).to_contain_text("Michel tracks")
        expect(page.locator("#histograms figure", has_text="z residual")).to_have_count(4)
    assert_fits(page)

    press(page, "Tab", "Tab", "Enter")
    expect(page.locator("#follow")).not_to_be_checked()
    expect(page.locator("#place")).to_contain_text(re.compile(r"of the latest \d\d\d"))
    # The step back may have reached the oldest frame, so only a newer one is sure to be there.
    older = page.inner_text("#frame")
    press(page, "Tab", "Enter")
    expect(page.locator("#frame")).not_to_have_text(older)
    chosen = page.inner_text("#frame")
    press(page, "Shift+Tab", "Enter")
    expect(page.locator("#frame")).to_have_text(older)
    press(page, "Tab", "Tab", "Tab")
    page.keyboard.type(chosen.split()[-1] + "\n")
    expect(page.locator("#frame")).to_have_text(chosen)
    expect(frames).not_to_have_text(frames.inner_text())
    expect(page.locator("#frame")).to_have_text(chosen)
    page.keyboard.type("7777777\n")
    expect(page.locator("#place")).to_contain_text("is not among these")

    press(page, "Tab", "Tab", "Tab")
    layer = page.locator("#maps figure").nth(1)
    expect(layer).to_contain_text(re.compile("ladder 3, sensor 0; .*dead"))
    press(page, *["ArrowUp"] * 4)
    expect(layer).to_contain_text("ladder 3, sensor 1;")
    layer.locator("canvas").hover(position={"x": 50, "y": 10})
    expect(layer).to_contain_text("sensor 5;")

    for name in ("first e+", "second e+", "e−", "vertex"):
        expect(page.locator("#display .legend")).to_contain_text(name)
    swatches = page.eval_on_selector_all("#display .legend i", "all => all.map(one => one.style.background)")
    assert len(set(swatches)) == len(swatches)
    page.check("#follow")
    page.locator("#number").press("1")
    expect(page.locator("#follow")).not_to_be_checked()
    assert_fits_every_screen(page)


@pytest.mark.parametrize("preset", ["default", "pixels"])
def test_the_page_follows_a_shift(processes: Processes, tmp_path: Path, page: Page, preset: str) -> None:
    for name, fault in {
        "beam": [],
        "ladder": ["--dead", "3:5"],
        "layer": ["--dead", "2"],
        "noise": ["--rate", "0"],
    }.items():
        run(THRESHER, "simulate", tmp_path / name, "--frames", SAMPLE_FRAMES, "--preset", preset, *fault)
    beam, sensors = tmp_path / "beam.chunks", ["--sensors", str(tmp_path / "beam.sensors.csv")] * (preset == "pixels")
    (tmp_path / "settings.toml").write_text("detector.field_tesla = -1")
    stand = Stand(processes, tmp_path, "--preset", preset, *sensors, "--config", tmp_path / "settings.toml")
    page.goto(f"http://{stand.node.address}/")
    expect(page.locator("#state")).to_have_text("healthy, waiting for data")
    stand.warm_up(beam)
    assert_healthy(page)

    stand.play(tmp_path / "ladder.chunks")
    stand.reload("detector.field_tesla = 1")
    assert_shows(page, "detector.field_tesla=-1", "layer 3 has")
    stand.reload("detector.field_tesla = -1")
    expect(page.locator("#problems")).not_to_contain_text("field_tesla")
    stand.play(tmp_path / "layer.chunks")
    assert_shows(page, "layer 2 has no hits", "tracks are found among")
    stand.play(tmp_path / "noise.chunks")
    assert_shows(page, "the beam seems to be off")
    stand.interrupt()
    assert_shows(page, "frames have stopped arriving")

    stand.start_run(beam, "--loop", "--free-running")
    assert_shows(page, "lost before being read")
    stand.start_run(beam, "--loop")
    assert_shows(page, "the ring is")
    stand.play(beam)
    assert_healthy(page)
    expect(page.locator("#shares")).to_contain_text(re.compile(r"last 1\d s"))
    page.click("#earlier summary")
    expect(page.locator("#ended")).to_contain_text("field_sign")


def test_mirrored_data_show_after_good_data_until_the_sign_is_mended(
    processes: Processes, beam: Path, tmp_path: Path, page: Page
) -> None:
    run(THRESHER, "simulate", tmp_path / "mirrored", "--frames", SAMPLE_FRAMES, "--mirror")
    (tmp_path / "settings.toml").write_text("detector.field_tesla = -1")
    stand = Stand(processes, tmp_path, "--config", tmp_path / "settings.toml")
    stand.warm_up(beam)
    page.goto(f"http://{stand.node.address}/")
    assert_healthy(page)
    stand.play(tmp_path / "mirrored.chunks")
    assert_shows(page, "detector.field_tesla=1")
    stand.reload("detector.field_tesla = 1")
    assert_healthy(page)
    assert "field_tesla=-1" not in stand.node.log.read_text()


def test_the_page_says_when_its_node_has_gone_and_comes_back_with_it(
    processes: Processes, beam: Path, reference: Path, tmp_path: Path, page: Page
) -> None:
    stand = Stand(processes, tmp_path, "--reference", reference)
    stand.play(beam)
    wait_until("frames to step through", lambda: len(stand.node.view()["recent_frames"]) >= 10)
    page.goto(f"http://{stand.node.address}/")
    expect(page.locator("#candidate")).to_contain_text("sum of energies")
    expect(page.locator("#reference")).to_contain_text(str(reference))
    page.select_option("#reason", "vertex")
    expect(page.locator("#place")).to_contain_text("of the latest")
    stand.node.process.send_signal(signal.SIGTERM)
    stand.node.process.wait()

    expect(page.locator("#state")).to_have_text("no answer")
    expect(page.locator("#problems")).to_contain_text("All below is as it was at")
    expect(page.locator("#tiles strong").first).to_have_text("–")
    expect(page.locator("#follow")).to_be_disabled()
    chosen = page.inner_text("#frame")
    page.click("#pick [aria-disabled=false]")
    expect(page.locator("#frame")).not_to_have_text(chosen)
    page.uncheck("#recent")
    expect(page.locator("#reference")).to_contain_text("since the start")

    stand.restart()
    assert_healthy(page)
    expect(page.locator("#follow")).to_be_enabled()


@pytest.mark.parametrize("preset", ["velo", "velo-strips", "calorimeter"])
def test_the_page_draws_an_event_with_its_straight_tracks(
    processes: Processes, tmp_path: Path, page: Page, preset: str
) -> None:
    demo = processes.serve(tmp_path, "demo", "--preset", preset, "--seconds", 120, "--threads", 1, "--frames", 200)
    page.goto(f"http://{demo.address}/")
    expect(page.locator("#candidate")).to_contain_text("from a photon" if preset == "calorimeter" else "backward")
    expect(page.locator("#display .legend")).to_contain_text("dashed" if preset == "calorimeter" else "faint")
    expect(page.locator("main")).not_to_contain_text("vertex")
    expect(page.locator("#tiles")).to_contain_text("Tracks an event")
    assert_drawn(page, {"#events": 2})
    assert_fits_every_screen(page)
    assert_healthy(page)


@pytest.mark.parametrize(
    ("preset", "texts"),
    [
        ("velo", ["module 7 is dead", "module 4 is noisy"]),
        ("velo-strips", ["sensor 7 is dead", "sensor 4 is noisy"]),
        ("calorimeter", ["plane 7 is dead", "plane 4 is noisy"]),
        ("xenon", ["channel 7 has sent nothing", "channel 4 sends"]),
    ],
)
def test_the_demo_stages_dead_and_noisy_parts_and_the_page_names_them(
    processes: Processes, tmp_path: Path, page: Page, preset: str, texts: list[str]
) -> None:
    flags = ("--seconds", 120, "--threads", 1, "--frames", 100, "--dead", 7, "--noisy", 4)
    page.goto(f"http://{processes.serve(tmp_path, 'demo', '--preset', preset, *flags).address}/")
    assert_shows(page, *texts)
    if preset != "xenon":
        expect(page.locator("#layers .dead")).to_have_text("7")
        expect(page.locator("#layers .noisy")).to_have_text("4")
    assert_fits_every_screen(page)


def test_the_demo_runs_until_ctrl_c_at_a_terminal_and_for_30_s_elsewhere(processes: Processes) -> None:
    terminal, demo = pty.openpty(), ["nice", THRESHER, "demo", "--frames=1000", "--threads=1"]
    attended = processes.enter_context(subprocess.Popen(demo, stdout=terminal[1]))
    processes.callback(attended.kill)
    began = time.monotonic()
    run(*demo)
    assert time.monotonic() - began > 30
    with pytest.raises(subprocess.TimeoutExpired):
        attended.wait(3)
    attended.send_signal(signal.SIGINT)
    assert attended.wait() == 0 and b"frames" in os.read(terminal[0], 4096)


def test_beyond_loopback_the_page_works_with_the_token_in_the_log(
    processes: Processes, tmp_path: Path, page: Page
) -> None:
    address = free_address().replace("127.0.0.1", "0.0.0.0")
    demo = processes.serve(tmp_path, "demo", "--preset", "default", "--seconds", 120, "--threads", 1, address=address)
    (query,) = re.findall(r"\?token=\w+", demo.log.read_text())
    page.goto(f"http://{address.replace('0.0.0.0', '127.0.0.1')}/{query}")
    assert_drawn(page, {"#rate": 1, "#events": 2})
