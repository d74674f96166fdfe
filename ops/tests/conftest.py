from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import THRESHER, Processes, run


@pytest.fixture
def processes() -> Iterator[Processes]:
    with Processes() as started:
        yield started


@pytest.fixture(scope="session")
def beam(tmp_path_factory: pytest.TempPathFactory) -> Path:
    prefix = tmp_path_factory.mktemp("beam") / "beam"
    run(THRESHER, "simulate", prefix, "--frames", 40_000, "--signal-share", "0.0005")
    return prefix.with_suffix(".chunks")


@pytest.fixture(scope="session")
def reference(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A recording of other frames than `beam`, with a name that would be markup if it were not kept as text."""
    folder = tmp_path_factory.mktemp("reference")
    recording = folder / "<" / 'script><img src=x onerror="throw 1">\\.mid'
    recording.parent.mkdir()
    run(THRESHER, "simulate", folder / "earlier", "--frames", 40_000, "--signal-share", "0.0005", "--seed", 2)
    run(THRESHER, "replay", folder / "earlier.chunks", "--out", recording)
    return recording
