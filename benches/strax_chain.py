"""strax's steps from raw records to peaks with their properties, for xenon.py to time. It needs `pip install strax`."""

import csv
import time
from collections.abc import Sequence

import numpy as np
import strax  # type: ignore[import-not-found, import-untyped, unused-ignore]
from numpy.typing import NDArray

SAMPLE_NS = 10
RECORD_SAMPLES = 110
FRAME_NS = 2_000_000


class StraxChain:
    """With the settings of straxen for XENON1T. The records are in memory, and nothing is stored."""

    def __init__(self, pods: Sequence[str], channels: Sequence[str]) -> None:
        table = sorted(csv.DictReader(channels), key=lambda row: int(row["channel"]))
        self.to_pe = np.zeros(int(table[-1]["channel"]) + 1, np.float32)
        for row in table:
            self.to_pe[int(row["channel"])] = float(row["gain"])
        self.top_channels = sum(row["array"] == "top" for row in table)
        rows = []
        for row in csv.DictReader(pods):
            channel, samples = int(row["channel"]), np.array(row["samples"].split(), np.int16)
            start = int(row["frame"]) * FRAME_NS + int(row["start"]) * SAMPLE_NS
            for number, first in enumerate(range(0, len(samples) if self.to_pe[channel] else 0, RECORD_SAMPLES)):
                own = samples[first : first + RECORD_SAMPLES]
                data = np.pad(own, (0, RECORD_SAMPLES - len(own)))
                rows.append((start + first * SAMPLE_NS, len(own), SAMPLE_NS, channel, len(samples), number, 0, data))
        self.raw_records = strax.sort_by_time(np.array(rows, strax.raw_record_dtype(RECORD_SAMPLES)))
        self.samples = int(self.raw_records["length"].sum())
        # The first run compiles.
        self.largest_peaks_phe = [round(float(area)) for area in np.sort(self.peaks(splits=True)["area"])[::-1][:2]]

    def peaks(self, *, splits: bool) -> NDArray[np.void]:
        records = strax.raw_to_records(self.raw_records)
        strax.baseline(records, baseline_samples=40, flip=True)
        strax.integrate(records)
        hits = strax.sort_by_time(strax.find_hits(records, min_amplitude=15))
        kind = strax.peak_dtype(n_channels=len(self.to_pe))
        peaks = strax.find_peaks(
            hits,
            self.to_pe,
            gap_threshold=700,
            left_extension=30,
            right_extension=200,
            min_channels=1,
            result_dtype=kind,
        )
        strax.find_hit_integration_bounds(hits, peaks[:0], records, (30, 200), len(self.to_pe), True)
        hits["time"] += (hits["left_integration"] - hits["left"]) * hits["dt"]
        hits["length"] = hits["right_integration"] - hits["left_integration"]
        hits, links = strax.sort_by_time(hits), strax.record_links(records)
        strax.sum_waveform(peaks, hits, records, links, self.to_pe)
        if splits:
            peaks = strax.split_peaks(
                peaks,
                hits,
                records,
                links,
                self.to_pe,
                algorithm="natural_breaks",
                threshold=lambda some: np.interp(np.log10(some["area"].clip(1, None)), [0.5, 6], [1, 0.4]),
                split_low=True,
                filter_wing_width=70,
                min_area=40,
                do_iterations=20,
            )
        strax.compute_properties(peaks, n_top_channels=self.top_channels)
        return np.asarray(peaks)

    def samples_per_second(self, *, splits: bool, times: int = 10) -> float:
        start = time.process_time()
        for _ in range(times):
            self.peaks(splits=splits)
        return times * self.samples / (time.process_time() - start)
