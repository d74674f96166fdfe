"""Scans the score's threshold on a recording of raw hits, plots the scan, and writes the vertices as Parquet.

Usage: scan.py [RECORDING]. The sample beside this file has 240 simulated frames, with a signal decay in every eighth.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import thresher

recording = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).with_name("sample.mid.lz4")
hits = thresher.read(recording, "hits")

# The recording gives the sensor table, and every setting but the one that is scanned.
results = {
    cut: thresher.select(hits, recording=recording, settings={"score.threshold": cut}) for cut in range(0, 51, 5)
}
vertices = {cut: result.summary["kept"]["vertex"] for cut, result in results.items()}
print(vertices)

figure, (scan, spectrum) = plt.subplots(ncols=2, figsize=(9, 3.5), layout="constrained")
scan.plot(list(vertices), list(vertices.values()), "o-")
scan.set(xlabel="score.threshold", ylabel="frames with a vertex")
momentum = results[20].histograms["positron_momentum"]
spectrum.stairs(momentum.values(), momentum.axes[0].edges)
spectrum.set(xlabel=momentum.axes[0].label, ylabel="tracks")
figure.savefig("scan.png")

results[20].table("vertices").to_parquet("vertices.parquet")
