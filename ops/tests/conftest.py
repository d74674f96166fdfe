import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from browser import WATCH_LABELS
from harness import SAMPLE_FRAMES, THRESHER, Processes, run
from playwright.sync_api import Page, expect, sync_playwright


@pytest.fixture(scope="session", autouse=True)
def own_secret(tmp_path_factory: pytest.TempPathFactory) -> None:
    os.environ["XDG_CONFIG_HOME"] = str(tmp_path_factory.mktemp("config"))


@pytest.fixture
def processes() -> Iterator[Processes]:
    with Processes() as started:
        yield started


@pytest.fixture(scope="session")
def beam(tmp_path_factory: pytest.TempPathFactory) -> Path:
    prefix = tmp_path_factory.mktemp("beam") / "beam"
    run(THRESHER, "simulate", prefix, "--frames", SAMPLE_FRAMES, "--signal-share", "0.0005")
    return prefix.with_suffix(".chunks")


@pytest.fixture(scope="session")
def reference(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A recording of other frames than `beam`, with a name that would be markup if it were not kept as text."""
    folder = tmp_path_factory.mktemp("reference")
    recording = folder / "<" / 'script><img src=x onerror="throw 1">\\.mid'
    recording.parent.mkdir()
    run(THRESHER, "simulate", folder / "earlier", "--frames", SAMPLE_FRAMES, "--signal-share", "0.0005", "--seed", 2)
    run(THRESHER, "replay", folder / "earlier.chunks", "--out", recording)
    return recording


@pytest.fixture
def page() -> Iterator[Page]:
    """Fails the test if the page logs an error, or asks another server for anything."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1500, "height": 1000})
        page.add_init_script(WATCH_LABELS)
        complaints: list[str] = []
        requests: list[str] = []
        page.on("console", lambda message: complaints.append(message.text) if message.type == "error" else None)
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        expect.set_options(timeout=30_000)
        yield page
        assert [text for text in complaints if "net::ERR_CONNECTION" not in text] == []
        address, mark, query = requests[0].partition("?")
        assert set(requests) <= {address + path + mark + query for path in ("", "snapshot.json", "frames.json")}
