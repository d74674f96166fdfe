"""What the benchmarks share: the binary, the name of the hardware, timing, and targets."""

import argparse
import ctypes
import json
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
THRESHER = os.environ.get("THRESHER", str(ROOT / "target/release/thresher"))
CHUNK_MB = (2 << 20) / 1e6
Word = str | int | float | Path


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else os.uname().machine}, {len(os.sched_getaffinity(0))} cores"


@dataclass
class Measured:
    seconds: float
    peak_mb: float
    output: str
    cpu_seconds: float


class Process:
    """Any command, measured as a whole."""

    def __init__(self, *words: Word) -> None:
        self.log = tempfile.NamedTemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        self.started = time.perf_counter()
        self.child = subprocess.Popen([str(word) for word in words], stdout=self.log, stderr=self.log)

    def output(self) -> str:
        return Path(self.log.name).read_text()

    def await_output(self, text: str) -> None:
        while text not in self.output():
            if self.child.poll() is not None or time.perf_counter() > self.started + 30:
                raise SystemExit(f"{self.child.args!r} never said {text!r}:\n{self.output()}")
            time.sleep(0.01)

    def cpu_seconds(self) -> float:
        """So far, with the threads that have ended."""
        clock = ctypes.c_int()
        if error := ctypes.CDLL(None).clock_getcpuclockid(self.child.pid, ctypes.byref(clock)):
            raise OSError(error, os.strerror(error))
        return time.clock_gettime(clock.value)

    def resident_mb(self) -> float:
        pages = int(Path(f"/proc/{self.child.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6

    def wait(self, statuses: tuple[int, ...] = (0,)) -> Measured:
        _, status, usage = os.wait4(self.child.pid, 0)
        seconds = time.perf_counter() - self.started
        self.child.returncode = os.waitstatus_to_exitcode(status)
        if self.child.returncode not in statuses:
            raise SystemExit(f"{self.child.args!r} ended with {self.child.returncode}:\n{self.output()}")
        return Measured(seconds, usage.ru_maxrss * 1024 / 1e6, self.output(), usage.ru_utime + usage.ru_stime)

    def stop(self, statuses: tuple[int, ...] = (0,)) -> Measured:
        self.child.send_signal(signal.SIGTERM)
        return self.wait(statuses)


def measure(*command: Word) -> Measured:
    """Times a whole process, which must succeed."""
    return Process(*command).wait()


@contextmanager
def running(*words: Word, ready: str) -> Iterator[Process]:
    """A server that has said `ready`, and that is gone afterwards."""
    process = Process(*words)
    try:
        process.await_output(ready)
        yield process
    finally:
        process.child.kill()
        process.child.wait()


@contextmanager
def scratch(parent: str | None = None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="thresher-bench.", dir=parent) as folder:
        yield Path(folder)


def cpu(*flags: Word, threads: int = 1) -> list[Word]:
    return ["--backend", "cpu", "--threads", threads, *flags]


def read_json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_text()))


def times_over(sample: Path, gigabytes: float) -> list[Path]:
    """The sample, named as often as it takes to make so much input."""
    return [sample] * max(1, round(gigabytes * 1e9 / sample.stat().st_size))


def judge(targets: dict[str, bool]) -> None:
    """Prints whether each target is met, and fails if one is not."""
    for target, is_met in targets.items():
        print(f"{'met' if is_met else 'MISSED'}: {target}")
    raise SystemExit(0 if all(targets.values()) else 1)


class Table:
    """Prints figures as they come, and keeps their targets for `judge`."""

    def __init__(self) -> None:
        self.targets: dict[str, bool] = {}
        print(hardware())

    def row(self, name: str, value: float, unit: str, *, least: float | None = None, most: float | None = None) -> None:
        print(f"{name:<52}{value:>9.2f} {unit}", flush=True)
        if least is not None:
            self.targets[f"{name}: at least {least:g} {unit}"] = value >= least
        if most is not None:
            self.targets[f"{name}: at most {most:g} {unit}"] = value <= most


def parser(description: str | None) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(description=description)
    flags.add_argument("sample", type=Path, help="a raw dump of beam frames, in chunks of 2 MiB")
    flags.add_argument("--repeats", type=int, default=5, help="a figure is the median of so many")
    return flags
