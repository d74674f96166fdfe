#!/usr/bin/env python3
"""What the host spends on a second of the whole detector's data, with a stand-in for the GPU that answers at once."""

import mmap
import os
import struct
import time
from argparse import Namespace
from itertools import cycle, islice
from pathlib import Path

from common import ROOT, THRESHER, Table, Word, judge, measure, parser, read_json, running, scratch

FRAMES_A_SECOND = 15.625e6
CHUNK_BYTES = 2 << 20
PUBLISHED, FREE_RUNNING, RELEASED, DESCRIPTORS = 128, 136, 256, 8192


def produce(path: Path, sample: Path, *, seconds: float, waits: bool) -> float:
    """Like DMA, it takes no core: it fills the slots once, and then only publishes. Returns the time taken."""
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as ring, memoryview(ring).cast("Q") as words:
        slots, _, first_slot, stride = struct.unpack_from("<I3Q", ring, 12)
        dump, frames = sample.read_bytes(), []
        # The last chunk of a dump is not full.
        for slot, start in enumerate(islice(cycle(range(0, len(dump) - CHUNK_BYTES, CHUNK_BYTES)), slots)):
            chunk = dump[start : start + CHUNK_BYTES]
            struct.pack_into(f"{CHUNK_BYTES}s", ring, first_slot + slot * stride, chunk)
            frames.append(int.from_bytes(chunk[-4:], "little"))
        words[FREE_RUNNING // 8] = not waits
        position, frame, started = 0, 0, time.perf_counter()
        while frame < seconds * FRAMES_A_SECOND:
            is_full = waits and position - words[RELEASED // 8] >= slots
            if is_full or frame > (time.perf_counter() - started) * FRAMES_A_SECOND:
                time.sleep(0.001)
                continue
            slot = position % slots
            struct.pack_into("<2I3Q", ring, DESCRIPTORS + 32 * slot, 1, 0, position, frame, CHUNK_BYTES)
            position, frame = position + 1, frame + frames[slot]
            words[PUBLISHED // 8] = position
        while words[RELEASED // 8] < position:
            time.sleep(0.001)
        return time.perf_counter() - started


def serve(options: Namespace, table: Table, name: str, *, waits: bool) -> float:
    with scratch("/dev/shm") as memory, scratch() as disk:
        files: list[Word] = ["--ring", memory / "ring", "--out", disk / "kept", "--summary", disk / "summary.json"]
        flags: list[Word] = ["--backend", "cuda", "--slots", options.slots, "--http", 0]
        with running(THRESHER, "run", *files, *flags, ready="running on") as node:
            # It pins the ring and starts its workers after it has spoken.
            before = 0.0
            while (spent := node.cpu_seconds()) - before > 0.02:
                before = spent
                time.sleep(1)
            seconds = produce(memory / "ring", options.sample, seconds=options.seconds, waits=waits)
            cost = node.cpu_seconds() - before
            node.stop(statuses=(0, 3))
        summary = read_json(disk / "summary.json")
    if summary["gpu_fallbacks"]:
        raise SystemExit("the stand-in has failed, and the CPU has done its work")
    judged, lost = summary["frames"], summary["lost_chunks"]
    table.row(f"{name}: judged", judged / seconds / 1e6, "M frames/s", least=15.3)
    table.row(f"{name}: lost", 100 * lost / (lost + summary["chunks"]), "% of the chunks")
    cores = float(cost * FRAMES_A_SECOND / judged)
    table.row(f"{name}: a second of data", cores, "core s", most=1 if waits else None)
    return cores


def main() -> None:
    flags = parser(__doc__)
    flags.add_argument("--slots", type=int, default=1024)
    flags.add_argument("--seconds", type=float, default=10)
    options, table = flags.parse_args(), Table()
    with scratch() as driver:
        source = ROOT / "kernels/emulator/driver.cpp"
        measure("c++", "-std=c++20", "-O2", "-shared", "-fPIC", source, "-o", driver / "libcuda.so")
        os.environ.update(LD_LIBRARY_PATH=str(driver), EMULATOR_RUN="nothing")
        waiting = serve(options, table, "a producer that waits", waits=True)
        free = serve(options, table, "a free-running one", waits=False)
    table.row("free-running over waiting", free / waiting, "x", most=1.5)
    judge(table.targets)


if __name__ == "__main__":
    main()
