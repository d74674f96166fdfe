#!/usr/bin/env python3
"""A node that stands alone: throughput against replay, latency, idling, stopping, and with --soak memory."""

import re
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from common import (
    CHUNK_MB,
    THRESHER,
    Process,
    Table,
    Word,
    cpu,
    judge,
    measure,
    parser,
    read_json,
    running,
    scratch,
    times_over,
)

RING_MB = 64 * CHUNK_MB


@dataclass
class Node:
    process: Process
    feed: list[Word]
    summary: Path


@contextmanager
def node(options: Namespace, *flags: Word) -> Iterator[Node]:
    with scratch("/dev/shm") as memory, scratch() as disk:
        ring, summary = memory / "ring", disk / "summary.json"
        files: list[Word] = ["--ring", ring, "--out", disk / "kept", "--summary", summary]
        with running(THRESHER, "run", *files, *cpu(*flags, threads=options.threads), ready="running on") as process:
            yield Node(process, [THRESHER, "feed", "--ring", ring], summary)


def frames_per_second(output: str) -> float:
    return 1e6 * float(re.findall(r"([\d.]+) million frames/s", output)[0])


def speed(options: Namespace, table: Table) -> None:
    inputs = times_over(options.sample, 1.5)
    with node(options) as live, scratch() as disk:
        replay: list[Word] = [THRESHER, "replay", *inputs, "--out", disk / "a.mid", "--force"]
        replay += cpu(threads=options.threads)
        pairs = [(measure(*replay), measure(*live.feed, *inputs, "--run", number)) for number in range(options.repeats)]
    rate = median(frames_per_second(fed.output) for _, fed in pairs)
    table.row("live throughput", rate / 1e6, "M frames/s")
    table.row("as a share of replay's", median(100 * a.seconds / b.seconds for a, b in pairs), "%", least=90)

    with node(options) as live:
        measure(*live.feed, options.sample, "--loop", "--seconds", 5, "--frames-per-second", rate / 2)
        time.sleep(1.5)
        before = live.process.cpu_seconds()
        time.sleep(3)
        table.row("an idle node", 100 * (live.process.cpu_seconds() - before) / 3, "% of a core", most=2)
        live.process.stop()
        latency = read_json(live.summary)["latency_ms"]
        table.row("at half load, 99 % are judged within", latency["judged"]["p99"], "ms", most=50)
        table.row("at half load, 99 % are stored within", latency["stored"]["p99"], "ms")

    for name, prescale in ("default settings", 100_000), ("every frame kept", 1):
        with (
            node(options, "--set", f"selection.prescale={prescale}") as live,
            running(*live.feed, options.sample, "--loop", ready=""),
        ):
            time.sleep(1.5)
            asked = time.monotonic()
            peak = live.process.stop().peak_mb
            table.row(f"flat out, {name}: SIGTERM drains in", time.monotonic() - asked, "s", most=5)
            table.row(f"flat out, {name}: memory beyond the ring", peak - RING_MB, "MB", most=100)


def soak(options: Namespace, table: Table) -> None:
    """A new run every 20 s, small files, and a reading after each run. The first warms up."""
    readings = []
    with node(options, "--file-bytes", 1 << 22) as live:
        for number in range(max(2, round(options.soak / 20))):
            pace: list[Word] = ["--loop", "--seconds", 20, "--frames-per-second", options.soak_rate]
            measure(*live.feed, options.sample, "--run", number, *pace)
            readings.append(live.process.resident_mb())
        live.process.stop()
        table.row("judged", read_json(live.summary)["frames"] / 1e6, "M frames")
    table.row("memory after the first run", readings[0], "MB")
    table.row("greatest growth after that", max(readings) - readings[0], "MB", most=5)


def main() -> None:
    flags = parser(__doc__)
    flags.add_argument("--threads", type=int, default=1, help="leave a core for the feed")
    flags.add_argument("--soak", type=float, metavar="SECONDS", help="watch the memory for so long instead")
    flags.add_argument("--soak-rate", type=float, default=1e5, help="frames a second")
    options, table = flags.parse_args(), Table()
    (soak if options.soak else speed)(options, table)
    judge(table.targets)


if __name__ == "__main__":
    main()
