#!/usr/bin/env python3
"""What monitoring costs a node that runs flat out, with a scrape and a refresh of the page every second.

It makes the page's requests, and runs no browser: that belongs on another machine. Rounds with and without
--http alternate. Their speeds scatter, so it also counts the CPU time of the monitor's own threads.
"""

import argparse
import json
import re
import statistics
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

from common import THRESHER, hardware, judge, measure

WARM_UP_SECONDS = 1
# Linux's id for the clock of a process' CPU time, which includes threads that have ended.
PROCESS_CPU_CLOCK = 2


def cpu_seconds(pid: int) -> tuple[float, float]:
    """Of the whole process, and of the monitor alone."""
    tasks = [task for task in Path(f"/proc/{pid}/task").iterdir() if "monitor" not in (task / "comm").read_text()]
    others = sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9
    whole = time.clock_gettime(~pid << 3 | PROCESS_CPU_CLOCK)
    return whole, whole - others


def one_round(chunks: Path, reference: Path, seconds: int, monitored: bool) -> tuple[float, float]:
    """Frames a second, and the monitor's share of the node's CPU time."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        ring, summary = f"{folder}/ring", Path(folder, "summary.json")
        run: list[str | Path] = [THRESHER, "run", "--ring", ring, "--out", f"{folder}/kept", "--summary", summary]
        run += ["--http", "0", "--reference", reference] if monitored else []
        feed: list[str | Path] = [THRESHER, "feed", chunks, "--ring", ring, "--loop"]
        feed += ["--seconds", str(WARM_UP_SECONDS + seconds + 0.2)]
        with subprocess.Popen(run, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as node:
            try:
                assert node.stderr
                page = next(
                    re.findall(r"http://\S+", line) for line in node.stderr if "http" in line or "running" in line
                )
                with subprocess.Popen(feed, stdout=subprocess.PIPE, text=True) as feeder:
                    time.sleep(WARM_UP_SECONDS)
                    before = cpu_seconds(node.pid)
                    for _ in range(seconds):
                        for path in ["metrics", "snapshot.json"] if monitored else []:
                            urllib.request.urlopen(page[0] + path, timeout=10).read()
                        time.sleep(1)
                    after = cpu_seconds(node.pid)
                    fed_seconds = float(re.findall(r"over ([\d.]+) s", feeder.communicate()[0])[0])
            finally:
                node.terminate()
        return json.loads(summary.read_text())["frames"] / fed_seconds, (after[1] - before[1]) / (after[0] - before[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chunks", type=Path, help="a raw dump of beam frames")
    parser.add_argument("--pairs", type=int, default=20, help="of rounds, at least 2")
    parser.add_argument("--seconds", type=int, default=3, help="of a round")
    args = parser.parse_args()

    print(hardware())
    losses, shares = [], []
    with tempfile.TemporaryDirectory() as folder:
        reference = Path(folder, "reference.mid")
        measure(THRESHER, "replay", args.chunks, "--out", reference)
        for pair in range(args.pairs):
            order = (False, True) if pair % 2 else (True, False)
            rounds = {monitored: one_round(args.chunks, reference, args.seconds, monitored) for monitored in order}
            (plain, _), (watched, share) = rounds[False], rounds[True]
            print(f"{plain:>12,.0f} frames/s plain, {watched:>12,.0f} monitored; CPU share {share:.2%}")
            losses.append(1 - watched / plain)
            shares.append(share)
    loss, error = statistics.mean(losses), statistics.stdev(losses) / len(losses) ** 0.5
    print(f"throughput lost: {loss:.2%} +- {error:.2%}; the monitor's share of CPU time: {statistics.mean(shares):.2%}")
    judge({"under 2 % of throughput": loss < 0.02, "under 2 % of CPU time": statistics.mean(shares) < 0.02})


if __name__ == "__main__":
    main()
