#!/usr/bin/env python3
"""Times every offline command and Python call in each preset, on a small input and one ten times as large.

Each figure is CPU seconds, beside those of a one-thread replay of the same frames. Run it with a Python that has the
package and uproot.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from common import THRESHER, Word, cpu, hardware, judge, running, scratch

FRAMES = {
    "pixels": 200_000,
    "default": 200_000,
    "thesis": 20_000,
    "commissioning": 200_000,
    "velo": 2000,
    "velo-strips": 5000,
    "calorimeter": 50_000,
    "xenon": 500,
}
TABLES = {"xenon": ["hits", "pulses", "events", "waveforms"], "pixels": ["hits", "tracks", "vertices"]}
# A tracker's `validate` holds the truth, whose rows may come in any order. `ask` has a ring of two slots for each
# client, which the small input does not fill.
HOLD_EVERYTHING = ("read(", "select", "tune", "uproot", "export --from", "validate", "ask")
PYTHON = """
import json, sys, time
import thresher, hist, uproot
{setup}
start = time.process_time()
{call}
print(json.dumps(time.process_time() - start))
{check}
"""


@dataclass
class Cost:
    seconds: float
    megabytes: float


def cost(*words: Word, out: str = os.devnull) -> Cost:
    with open(out, "w") as output, open("log", "w") as log:
        child = subprocess.Popen([str(word) for word in words], stdout=output, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        raise SystemExit(f"{words} ended with {child.returncode}:\n{Path('log').read_text()}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def python(call: str, setup: str = "", check: str = "") -> Cost:
    """Without the imports, `setup` and `check`."""
    whole = cost(sys.executable, "-c", PYTHON.format(setup=setup, call=call, check=check), out="seconds")
    return Cost(json.loads(Path("seconds").read_text()), whole.megabytes)


def measure(preset: str, frames: int, seed: int, is_wanted: Callable[[str], bool]) -> dict[str, Cost]:
    """In an empty working folder."""
    costs: dict[str, Cost] = {}

    def command(name: str, *words: Word, out: str = os.devnull) -> None:
        if is_wanted(name):
            costs[name] = cost(THRESHER, *words, out=out)

    def call(name: str, code: str, setup: str = "", check: str = "") -> None:
        if is_wanted(name):
            costs[name] = python(code, setup, check)

    is_mu3e = preset in ("pixels", "default", "thesis", "commissioning")
    simulate: list[Word] = ["--preset", preset, "--frames", frames, "--seed", seed]
    simulate += ["--signal-share", 0.01] if is_mu3e else []
    costs["simulate --truth"] = cost(THRESHER, "simulate", "s", *simulate, "--truth")
    command("simulate", "simulate", "plain", *simulate)
    tables = {name: f"s.{name}.csv" for name in ("sensors", "channels") if Path(f"s.{name}.csv").exists()}
    chosen = [f"--preset={preset}", *(f"--{name}={file}" for name, file in tables.items())]
    replay = ["replay", "s.chunks", *chosen, *cpu()]
    costs["replay"] = min((cost(THRESHER, *replay) for _ in range(3)), key=lambda it: it.seconds)
    costs["replay, keeping all"] = cost(THRESHER, *replay, "--set=selection.prescale=1", "--out=all.mid")
    costs["replay all.mid"] = cost(THRESHER, "replay", "all.mid", *chosen, *cpu(), "--out=kept.mid")
    command("replay --report", *replay, "--report=r.html")
    command("replay all.mid --compare", "replay", "all.mid", "--compare", *cpu())
    command("merge", "merge", "all.mid", "--out=merged.mid")
    command("runs", "runs", "all.mid")
    command("dump", "dump", "all.mid")
    command("dump --histograms", "dump", "all.mid", "--histograms")
    for table in TABLES.get(preset, ["hits", "tracks", "vertices" if is_mu3e else "track-hits"]):
        command(f"dump --{table}", "dump", "all.mid", f"--{table}")
        call(f"read({table})", f"thresher.read('all.mid', {table!r})")
    if is_wanted("import CSV"):
        cost(THRESHER, "dump", "all.mid", "--hits", out="hits.csv")
    command("import CSV", "import", "hits.csv", *chosen, "--out=csv.mid")
    command("export", "export", "all.mid", "--out=all.root")
    if preset == "pixels" and "export" in costs:
        arrays = "{name: uproot.open('all.root')[name].arrays(filter_name=lambda n: n[0] != 'n', how=dict) for name in "
        arrays += "['mu3e', 'frames', 'vertices', 'tracks']}"
        write = "with uproot.recreate('u.root') as file:\n    for name in trees: file.mktree(name, trees[name])"
        call("uproot writes the same", write, f"trees = {arrays}")
        costs["uproot reads the same"] = cost(
            sys.executable, "-c", "import uproot; uproot.open('all.root:mu3e').arrays()"
        )
        command("import ROOT", "import", "all.root", "--preset=pixels", "--out=root.mid")
        command("explain ROOT", "explain", "all.root", "--preset=pixels", "--frame=10")
        if is_wanted("explain ROOT"):
            cost(THRESHER, "simulate", "few", "--preset=pixels", "--frames=1000")
            few = ["few.chunks", "--preset=pixels", "--sensors=few.sensors.csv", "--set=selection.prescale=1"]
            cost(THRESHER, "replay", *few, "--out=few.mid")
            cost(THRESHER, "export", "few.mid", "--out=few.root")
            command("explain ROOT of 1,000 frames", "explain", "few.root", "--preset=pixels", "--frame=10")
        command("export --from", "export", "all.mid", "--from=all.root", "--out=copy.root")
    command("explain", "explain", "s.chunks", *chosen, "--frame=10")
    command("validate", "validate", "s", f"--preset={preset}", *cpu())
    command("profile", "profile", "s.chunks", *chosen, *cpu())
    if preset in ("pixels", "default") and is_wanted("tune"):
        cost(
            THRESHER,
            "simulate",
            "signal",
            "--preset",
            preset,
            "--frames",
            max(frames // 5, 10_000),
            "--signal",
            "--truth",
        )
        command("tune", "tune", "signal", "s", f"--preset={preset}", f"--beam-share={max(0.002, 40 / frames)}")
    if is_wanted("feed"):
        with running(THRESHER, "run", "--ring=ring", "--out=live", *chosen, *cpu(), ready="running on") as node:
            command("feed", "feed", "s.chunks", "--ring=ring")
            costs["run"] = Cost(node.cpu_seconds(), node.resident_mb())
    if is_wanted("ask"):
        with running(THRESHER, "serve", "--socket=socket", *chosen, *cpu(), ready="serving") as server:
            command("ask", "ask", "s.chunks", "--socket=socket", "--clients=16")
            costs["serve"] = Cost(server.cpu_seconds(), server.resident_mb())
    call("read(frames)", "thresher.read('all.mid')")
    call("read_pieces(hits)", "for piece in thresher.read_pieces('all.mid', 'hits', 100_000): pass")
    call("histograms", "thresher.histograms('all.mid')")
    select = f"kept = thresher.select(hits, {preset!r}, backend='cpu', threads=1, **{tables}).table()"
    # A frame without hits has no row, so `select` cannot keep it as a neighbour or by prescale.
    same = "assert kept.equals(thresher.read('kept.mid').query('hits > 0').reset_index(drop=True))"
    call("select", select, "hits = thresher.read('all.mid', 'hits')", same)
    return costs


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("presets", nargs="*", default=list(FRAMES))
    flags.add_argument("--only", nargs="+", default=[""], help="the rows that begin with these")
    flags.add_argument("--scale", type=float, default=1, help="of the inputs' sizes")
    flags.add_argument("--seed", type=int, default=2027)
    arguments, targets = flags.parse_args(), {}
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    print(hardware())
    for preset in arguments.presets:
        frames, sizes = round(FRAMES[preset] * arguments.scale), []
        for count in (frames // 10, frames):
            with scratch() as folder:
                os.chdir(folder)
                sizes.append(
                    measure(preset, count, arguments.seed, lambda name: name.startswith(tuple(arguments.only)))
                )
        small, large = sizes
        print(
            f"\n{f'{preset}, {frames} frames':<28}  s for a tenth       s  replays  MB for a tenth      MB", flush=True
        )
        for name, it in large.items():
            times = f"{small[name].seconds:15.2f}{it.seconds:8.2f}{it.seconds / large['replay'].seconds:9.1f}"
            print(f"{name:<28}{times}{small[name].megabytes:16.0f}{it.megabytes:8.0f}", flush=True)
        # Both allow for the noise of small figures.
        slow = [name for name, it in large.items() if it.seconds > 13 * small[name].seconds + 0.1]
        growing = [name for name, it in large.items() if it.megabytes > 1.5 * small[name].megabytes + 30]
        growing = [name for name in growing if not name.startswith(HOLD_EVERYTHING)]
        targets[f"{preset}: no time grows faster than its input {slow or ''}"] = not slow
        targets[f"{preset}: memory grows only where all must be held {growing or ''}"] = not growing
        for name, yardstick, most in [
            ("select", "replay all.mid", 3),
            ("explain ROOT", "explain ROOT of 1,000 frames", 1.5),
            ("import ROOT", "uproot reads the same", 2.5),
            ("export", "uproot writes the same", 2),
        ]:
            if name in large and yardstick in large:
                ratio = large[name].seconds / large[yardstick].seconds
                targets[f"{preset}: {name} takes {ratio:.1f} times as long as {yardstick}; at most {most}"] = (
                    ratio <= most
                )
    judge(targets)


if __name__ == "__main__":
    main()
