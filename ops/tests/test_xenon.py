"""The xenon monitor's page in headless Chromium, and its alarms through another maker's Modbus client."""

import random
from pathlib import Path

import pytest
from browser import assert_drawn, assert_fits
from harness import THRESHER, Processes, Stand, free_address, run, wait_until
from playwright.sync_api import Page, expect
from pymodbus.client import ModbusTcpClient

DEAD, DRIFTING = 3, 5
LAST_RED_PIXEL = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const pixel = data.findLastIndex((red, at) => at % 4 === 0 && red === 255 && data[at + 1] < 100) / 4;
    return [pixel % canvas.width, Math.floor(pixel / canvas.width)];
}"""


@pytest.mark.parametrize(("width", "prescale", "event"), [(390, 10, "#display"), (1500, 0, "#specimen")])
def test_a_report_shows_an_event_and_the_channels(
    tmp_path: Path, page: Page, width: int, prescale: int, event: str
) -> None:
    run(THRESHER, "simulate", tmp_path / "lz", "--preset", "xenon", "--frames", 400)
    flags = ["--preset=xenon", f"--channels={tmp_path}/lz.channels.csv", f"--report={tmp_path}/report.html"]
    flags += [f"--set=selection.{key}={prescale}" for key in ("prescale", "single_scatter", "multiple_scatter")]
    run(THRESHER, "replay", tmp_path / "lz.chunks", *flags)
    page.set_viewport_size({"width": width, "height": 900})
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#state")).to_have_text("healthy")
    assert_drawn(page, {event: 5, "#planes": 3})
    assert_fits(page)
    expect(page.locator("#planes .legend").first).to_contain_text("in a bin")
    page.select_option("#channel", "300")
    expect(page.locator("#one-channel")).to_contain_text("Channel 300: noise power")


def test_a_click_picks_the_red_channel_and_every_event_lists_its_s1(tmp_path: Path, page: Page) -> None:
    run(THRESHER, "simulate", tmp_path / "lz", "--preset", "xenon", "--frames", 300, "--dead", 7, "--dead", 200)
    flags = ["--preset=xenon", f"--channels={tmp_path}/lz.channels.csv", f"--report={tmp_path}/report.html"]
    run(THRESHER, "replay", tmp_path / "lz.chunks", *flags, "--set=selection.prescale=10")
    page.goto((tmp_path / "report.html").as_uri())
    canvas = page.locator("#channels canvas").first
    for x_offset in (-2, 2):
        page.select_option("#channel", "300")
        x, y = canvas.evaluate(LAST_RED_PIXEL)
        canvas.click(position={"x": x - 2 + x_offset, "y": y - 2})
        expect(page.locator("#channel")).to_have_value("200")

    with_both = page.evaluate("latest.recent_frames.filter(({ display }) => display.s1 && display.s2)")
    assert len(with_both) > 10
    for frame in with_both:
        page.fill("#number", frame["frame"])
        page.keyboard.press("Enter")
        expect(page.locator("#candidate")).to_contain_text(
            f"s1 in the tpc at {frame['display']['s1']['pulse']['us'][0]:.2f}"
        )
        expect(page.locator("#candidate tr", has_text="position")).to_contain_text("mm")


def dark_counts(path: Path, frames: int) -> None:
    """One in each of eight channels and each frame. In the middle, one channel dies and one loses a tenth of its gain."""
    dice = random.Random(1)
    with path.open("w") as file:
        print("frame,channel,start,samples", file=file)
        for frame, channel in ((frame, channel) for frame in range(frames) for channel in range(8)):
            gain = {DEAD: 0, DRIFTING: 0.9}.get(channel, 1) if 2 * frame >= frames else 1
            height = 50 * gain * dice.gauss(1, 0.3)
            samples = (round(16000 - height * (40 <= at < 44) + dice.gauss(0, 2)) for at in range(60))
            if gain:
                print(f"{frame},{channel},{1000 * channel},{' '.join(map(str, samples))}", file=file)


def test_slow_control_and_the_page_name_a_dead_and_a_drifting_channel(
    tmp_path: Path, processes: Processes, page: Page
) -> None:
    channels, pods, address = tmp_path / "channels.csv", tmp_path / "pods.csv", free_address()
    channels.write_text("channel,array,gain,x,y\n" + "".join(f"{id},top,0.005,{80 * id},0\n" for id in range(8)))
    dark_counts(pods, 4000)
    run(THRESHER, "import", pods, "--preset", "xenon", "--chunk-bytes", 65536, "--out", tmp_path / "pods.mid")
    stand = Stand(processes, tmp_path, "--preset", "xenon", "--channels", channels, "--modbus", address)
    with ModbusTcpClient("127.0.0.1", port=int(address.split(":")[1])) as client:
        assert client.read_input_registers(0, count=3).registers == [1, 0, 0]
        stand.start_run(tmp_path / "pods.mid", "--frames-per-second", 2000)
        wait_until("two alarms", lambda: client.read_discrete_inputs(100, count=3).bits[:3] == [True, False, True])
        assert client.read_input_registers(200, count=6).registers == [1, DEAD, 0, 0xFFFF, 1, DRIFTING]
        assert client.read_holding_registers(1000, count=8).registers == [0, 0, 0, 1, 0, 4, 0, 0]
        rate = client.convert_from_registers(
            client.read_input_registers(10, count=2).registers, client.DATATYPE.FLOAT32
        )
        assert isinstance(rate, float) and 100 < rate < 4000
        assert client.write_register(100, 0).isError()

    page.goto(f"http://{stand.node.address}/")
    expect(page.locator("#problems")).to_contain_text(f"channel {DEAD} has sent nothing")
    expect(page.locator("#problems")).to_contain_text(f"channel {DRIFTING} has changed its gain by -")
    page.select_option("#channel", str(DRIFTING))
    assert_drawn(page, {"#channels": 4, "#one-channel": 3})
