"""Neither silence nor a restart turns the page green, and it follows changes of the settings."""

import signal
from pathlib import Path

from harness import SAMPLE_FRAMES, THRESHER, Processes, Stand, free_address, run, wait_until
from playwright.sync_api import Page, expect


def test_a_lone_node_keeps_its_problems_and_losses_through_a_crash(
    processes: Processes, tmp_path: Path, page: Page
) -> None:
    run(THRESHER, "simulate", tmp_path / "ladder", "--frames", SAMPLE_FRAMES, "--dead", "3:5")
    stand, problems = Stand(processes, tmp_path), page.locator("#problems")
    page.goto(f"http://{stand.node.address}/")
    stand.start_run(tmp_path / "ladder.chunks", "--loop", "--free-running")
    expect(problems).to_contain_text("lost before being read")
    expect(problems).to_contain_text("layer 3 has")
    stand.interrupt()
    wait_until("an empty ring", lambda: stand.node.view()["pending_chunks"] == 0)
    stand.node.process.kill()
    expect(page.locator("#state")).to_have_text("no answer")
    expect(problems).to_contain_text("layer 3 has")

    stand.restart()
    wait_until("longer than any grace", lambda: stand.node.view()["seconds"] > 15)
    view = stand.node.view()
    assert view["lately_lost_chunks"] == view["lost_chunks"] > 0
    assert {"no_frames", "dead_region", "data_lost"} <= stand.node.problems()
    expect(problems.locator("li", has_text="layer 3 has")).to_contain_text("held until")
    expect(page.locator("#tiles figure", has_text="Chunks lost").locator("strong")).not_to_have_text("0")


def test_a_collector_lists_its_nodes_and_waits_for_one_that_is_down_until_sighup(
    processes: Processes, beam: Path, tmp_path: Path, page: Page
) -> None:
    link, nodes, problems = free_address(), page.locator("#nodes"), page.locator("#problems")
    collect = ("collect", "--listen", link, "--out", tmp_path / "kept")
    collector = processes.serve(tmp_path / "collector", *collect)
    page.goto(f"http://{collector.address}/")
    expect(nodes).to_contain_text("none has connected yet")
    expect(page.locator("#identity")).not_to_contain_text("mu3e")
    (tmp_path / "settings.toml").write_text("")
    stand = Stand(processes, tmp_path, "--collector", link, "--config", tmp_path / "settings.toml")
    stand.play(beam)
    expect(nodes.locator("tr", has_text=str(tmp_path / "ring"))).to_contain_text("busy")
    stand.reload("selection.prescale = 77")
    expect(problems).to_contain_text("waits for the next run: selection.prescale")
    stand.reload("selection.prescael = 77")
    expect(problems).to_contain_text("were refused")

    stand.node.process.kill()
    collector.process.terminate()
    collector.process.wait()
    collector = processes.serve(tmp_path / "collector", *collect, address=collector.address)
    wait_until("longer than any grace", lambda: collector.view()["seconds"] > 15)
    assert {"node_down", "settings_refused"} <= collector.problems()
    expect(nodes.locator(".alarm")).to_contain_text(str(tmp_path / "ring"))
    collector.process.send_signal(signal.SIGHUP)
    expect(page.locator("#state")).to_have_text("healthy, waiting for data")


def test_a_frame_is_drawn_with_the_field_that_has_judged_it(
    processes: Processes, beam: Path, tmp_path: Path, page: Page
) -> None:
    (tmp_path / "settings.toml").write_text("detector.field_tesla = -1")
    stand = Stand(processes, tmp_path, "--config", tmp_path / "settings.toml")
    assert stand.start_run(beam).wait() == 0
    page.goto(f"http://{stand.node.address}/")
    expect(page.locator("#candidate")).to_contain_text("sum of energies")
    page.uncheck("#follow")
    picture = page.eval_on_selector("#transverse", "canvas => canvas.toDataURL()")
    stand.reload("detector.field_tesla = 1")
    expect(page.locator("#details tr", has_text="field_tesla").locator("td")).to_have_text("1")
    assert page.eval_on_selector("#transverse", "canvas => canvas.toDataURL()") == picture
    assert stand.node.view()["recent_frames"] == []
