#!/usr/bin/env python3
"""What it costs to pass chunks on over loopback, with every member of the chain on this machine."""

import re
from argparse import Namespace
from contextlib import ExitStack
from statistics import median

from common import THRESHER, Process, Table, Word, cpu, judge, measure, parser, read_json, running, scratch, times_over


def relay(options: Namespace, table: Table, roles: list[str]) -> None:
    """The last node drops every frame unseen, and those before it judge nothing."""
    inputs = times_over(options.sample, 2)
    with scratch("/dev/shm") as memory, scratch() as disk, ExitStack() as stack:
        members: dict[str, Process] = {}
        towards: list[Word] = ["--no-selection", "--summary", disk / "summary.json"]
        for role in reversed(roles):
            source: list[Word] = ["--ring", memory / "ring"] if role == "head" else ["--listen", 0]
            flags: list[Word] = [*source, *towards, "--out", disk / role, *cpu(threads=2)]
            ready = "running on" if role == "last node" else "is up"
            members[role] = stack.enter_context(running(THRESHER, "run", *flags, ready=ready))
            towards = ["--pass-only", "--next", *re.findall(r"listening on (\S+)", members[role].output())]

        feed: list[Word] = [THRESHER, "feed", *inputs, "--ring", memory / "ring"]
        seconds = median(measure(*feed, "--run", number).seconds for number in range(options.repeats))
        costs = {role: members[role].stop().cpu_seconds for role in roles}
        gigabytes = read_json(disk / "summary.json")["bytes"] / 1e9
    table.row(f"feed, {', '.join(roles)}", gigabytes / options.repeats / seconds, "GB/s", least=1.25)
    for role, cost in costs.items():
        table.row(f"  the {role}", cost / gigabytes, "core s/GB")


def main() -> None:
    options, table = parser(__doc__).parse_args(), Table()
    relay(options, table, ["head", "last node"])
    relay(options, table, ["head", "middle node", "last node"])
    judge(table.targets)


if __name__ == "__main__":
    main()
