"""`--midas`. The tests that take `midas` use the server at MIDAS_URL, whose runs they start and stop, or else a mock."""

import contextlib
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import SAMPLE_FRAMES, Processes, Stand, free_address, run, wait_until
from midas import Client, Mock

PROMISED_SECONDS = 30
SLOWLY = ("--loop", "--frames-per-second", 3000)


@pytest.fixture
def midas() -> Iterator[Client]:
    with contextlib.closing(Mock(free_address())) as mock:
        server = Client(os.environ["MIDAS_URL"]) if "MIDAS_URL" in os.environ else mock
        yield server
        server.call("cm_transition", {"transition": "TR_STOP"})


def start_run(midas: Client, stand: Stand) -> int:
    """The stand's next run gets its number."""
    midas.call("cm_transition", {"transition": "TR_START"})
    stand.runs = midas.value("/Runinfo/Run number") - 1
    return stand.runs + 1


def await_alarms(midas: Client, *kinds: str) -> None:
    began, names = time.monotonic(), {f"Thresher {kind}" for kind in kinds}
    wait_until(f"the alarms {names}", lambda: midas.alarms().keys() == names, PROMISED_SECONDS)
    print(f"{kinds} after {time.monotonic() - began:.1f} s")


@pytest.mark.parametrize("has_collector", [False, True])
def test_a_wrong_field_raises_an_alarm_until_it_is_mended_and_the_totals_are_the_summarys(
    midas: Client, processes: Processes, beam: Path, tmp_path: Path, has_collector: bool
) -> None:
    settings, link = tmp_path / "settings.toml", free_address()
    settings.write_text("detector.field_tesla = 1")
    flags = ("--midas", midas.url, "--summary", tmp_path / "summary.json")
    collect = ("collect", "--listen", link, "--out", tmp_path / "kept", *flags)
    collector = processes.serve(tmp_path / "collector", *collect) if has_collector else None
    stand = Stand(processes, tmp_path, "--config", settings, *(("--collector", link) if collector else flags))
    start_run(midas, stand)
    stand.start_run(beam, *SLOWLY)
    await_alarms(midas, "field_sign")
    assert midas.alarms()["Thresher field_sign"]["class"] == "Alarm"
    assert midas.variable("health") == 3 and midas.variable("frames_per_second") > 0
    wait_until("the advice", lambda: "detector.field_tesla=-1" in midas.log())

    stand.reload("detector.field_tesla = -1")
    if collector:
        wait_until("the change", lambda: any(name.startswith("Thresher settings_waiting") for name in midas.alarms()))
        midas.call("cm_transition", {"transition": "TR_STOP"})
        start_run(midas, stand)
        stand.start_run(beam, *SLOWLY)
    await_alarms(midas)

    midas.call("cm_transition", {"transition": "TR_STOP"})
    assert stand.start_run(beam).wait() == 0
    wait_until("the run's end", lambda: f"run {stand.runs} is complete, with {SAMPLE_FRAMES} frames" in midas.log())
    reporter = (collector or stand.node).process
    reporter.terminate()
    reporter.wait()
    summary = json.loads((tmp_path / "summary.json").read_text())
    for name in ("frames", "dropped", "bytes", "kept_bytes", "chunks", "lost_chunks"):
        assert midas.variable(name) == summary[name], name
    assert (midas.variable("kept_frames"), midas.variable("health")) == (sum(summary["kept"].values()), -1)


def test_a_run_without_frames_or_of_another_number_raises_an_alarm(
    midas: Client, processes: Processes, beam: Path, tmp_path: Path
) -> None:
    stand = Stand(processes, tmp_path, "--midas", midas.url)
    stand.runs = start_run(midas, stand) + 100
    await_alarms(midas, "run_without_frames")
    stand.start_run(beam, *SLOWLY)
    await_alarms(midas, "wrong_run")
    midas.call("cm_transition", {"transition": "TR_STOP"})
    stand.interrupt()
    await_alarms(midas)


def test_a_node_that_is_killed_raises_an_alarm_until_it_is_back_and_one_that_is_stopped_does_not(
    midas: Client, processes: Processes, tmp_path: Path
) -> None:
    def interval() -> object:
        return midas.value("/Alarms/Alarms/Thresher silent/Check interval")

    killed = Stand(processes, tmp_path / "killed", "--midas", midas.url).node.process
    wait_until("the alarm to be set", interval)
    await_alarms(midas)
    killed.kill()
    await_alarms(midas, "silent")
    assert midas.alarms()["Thresher silent"]["class"] == "Alarm"
    stopped = Stand(processes, tmp_path / "stopped", "--midas", midas.url).node.process
    await_alarms(midas)
    stopped.terminate()
    assert (stopped.wait(), interval(), midas.alarms()) == (0, 0, {})


def test_a_server_that_is_absent_slow_or_restarted_delays_nothing_and_is_caught_up(
    processes: Processes, beam: Path, tmp_path: Path
) -> None:
    address = free_address()
    stand = Stand(processes, tmp_path, "--midas", f"http://{address}", "--set", "detector.field_tesla=1")
    assert stand.start_run(beam).wait() == 0
    wait_until("the problem", lambda: "midas_down" in stand.node.problems())
    with contextlib.closing(Mock(address)) as slow:
        slow.delay_seconds = 600
        assert stand.start_run(beam).wait(30) == 0
    for restarts in range(2):
        with contextlib.closing(Mock(address)) as midas:
            midas.raised["Another's"] = {}
            wait_until("the alarm", lambda: midas.alarms().keys() == {"Another's", "Thresher field_sign"})
            assert midas.variable("frames") == 2 * SAMPLE_FRAMES
            assert midas.log().count("is complete") == (0 if restarts else 2)


def test_the_password_goes_only_to_a_server_that_is_trusted(
    processes: Processes, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    certificate, key = str(tmp_path / "certificate.pem"), str(tmp_path / "key.pem")
    extensions = ("-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE")
    run("openssl", "req", "-x509", "-nodes", "-subj", "/CN=daq", *extensions, "-out", certificate, "-keyout", key)
    with contextlib.closing(Mock(free_address(), (certificate, key))) as midas:

        def start(name: str, password: str) -> Stand:
            file = tmp_path / f"{name}.password"
            file.write_bytes(f"\ufeffcrew:{password}\r\n".encode())
            file.chmod(0o600)
            return Stand(processes, tmp_path / name, "--midas", midas.url, "--midas-password-file", file)

        untrusting = start("untrusting", "right")
        monkeypatch.setenv("SSL_CERT_FILE", certificate)
        wrong = start("wrong", "wrong")
        wait_until("a refusal", lambda: "certificate" in untrusting.node.log.read_text())
        wait_until("a refusal", lambda: "it refuses the password" in wrong.node.log.read_text())
        assert midas.variable("frames") is None
        start("right", "right")
        wait_until("the variables", lambda: midas.variable("frames") == 0)
