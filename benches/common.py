"""What the benchmarks share: the binary, the name of the hardware, timing, and targets."""

import os
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
THRESHER = os.environ.get("THRESHER", str(ROOT / "target/release/thresher"))
Word = str | int | float | Path


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else os.uname().machine}, {len(os.sched_getaffinity(0))} cores"


@dataclass
class Measured:
    seconds: float
    peak_mb: float
    output: str


def measure(*command: Word) -> Measured:
    """Times a whole process, which must succeed."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen([*map(str, command)], stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        if process.returncode:
            raise SystemExit(f"{process.args!r} failed:\n{output.read()}")
        return Measured(seconds, usage.ru_maxrss * 1024 / 1e6, output.read())


def judge(targets: dict[str, bool]) -> None:
    """Prints whether each target is met, and fails if one is not."""
    for target, is_met in targets.items():
        print(f"{'met' if is_met else 'MISSED'}: {target}")
    raise SystemExit(0 if all(targets.values()) else 1)
