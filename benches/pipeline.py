#!/usr/bin/env python3
"""Replay from the page cache: the pipeline without the selection, two threads against one, and memory."""

from statistics import median

from common import CHUNK_MB, THRESHER, Measured, Table, Word, cpu, judge, measure, parser, scratch, times_over


def main() -> None:
    options = parser(__doc__).parse_args()
    table = Table()
    inputs = times_over(options.sample, 1.5)
    gigabytes = len(inputs) * options.sample.stat().st_size / 1e9

    with scratch() as folder:

        def replay(*words: Word, threads: int) -> Measured:
            return measure(THRESHER, "replay", *words, *cpu(threads=threads))

        out: list[Word] = ["--out", folder / "kept.mid", "--force"]
        replay(options.sample, threads=2)
        bare = median(replay(*inputs, "--no-selection", threads=1).seconds for _ in range(options.repeats))
        table.row("without the selection", gigabytes / bare, "GB/s", least=3)

        pairs = [[replay(*inputs, *out, threads=n).seconds for n in (1, 2)] for _ in range(options.repeats)]
        table.row("one thread", gigabytes / median(one for one, _ in pairs), "GB/s")
        table.row("two threads over one", median(one / two for one, two in pairs), "x", least=1.6)

        # A replay's ring has two slots a thread, and two more.
        ring = 6 * CHUNK_MB
        short, long = (replay(*[options.sample] * n, *out, threads=2).peak_mb for n in (1, 10))
        table.row("memory beyond the ring", short - ring, "MB", most=100)
        table.row("growth with ten times the input", long - short, "MB", most=5)
        everything = replay(options.sample, *out, "--set", "selection.prescale=1", threads=2).peak_mb
        table.row("memory beyond the ring, every frame kept", everything - ring, "MB", most=100)
    judge(table.targets)


if __name__ == "__main__":
    main()
