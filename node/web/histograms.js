// The selection's histograms, against their reference.

/** The underflow, the bins and the overflow of the first axis, summed over any others. */
function projected({ axes: [axis], counts }) {
  const stride = counts.length / (axis.bins + 2);
  return Array.from({ length: axis.bins + 2 }, (_, slot) => sum(counts.slice(slot * stride, (slot + 1) * stride)));
}

function outsideNote(counts, { low, high }) {
  const parts = [[counts[0], `below ${low}`], [counts.at(-1), `at ${high} or above`]].filter(([count]) => count > 0);
  const note = parts.map(([count, where]) => `${percent(count, sum(counts))} ${where}`).join(", ");
  return note || (sum(counts) ? "none outside the range" : "no entries");
}

const histogramTitle = ({ axes }) => axes.map(({ label }) => label).join(", for any ");

/** `counts` and `earlier` begin with the underflow. */
function describeBin(edges, value, counts, earlier) {
  const bin = edges.findLastIndex((edge) => edge <= value);
  if (bin < 0 || bin === edges.length - 1) return "";
  const [low, high] = edges.slice(bin, bin + 2).map((edge) => +edge.toPrecision(4));
  const due = earlier ? `; the reference has ${compact((earlier[bin + 1] * sum(counts)) / sum(earlier))}` : "";
  return `${low} to ${high}: ${exact(counts[bin + 1])}${due}`;
}

function drawHistograms(view) {
  const isRecent = !view.job && byId("recent").checked;
  const sampled = isRecent || view.job ? (view.inspection?.histograms ?? []) : [];
  const histograms = [...(isRecent ? view.recent : view).histograms.filter(({ name }) => name !== "verdict"), ...sampled];
  byId("spectra").hidden = !histograms.length || (view.job && !view.frames) || !view.selection;
  if (byId("spectra").hidden) return;
  const span = isRecent || view.job ? recentSpan(view) : "since the start";
  fill(byId("reference"), [`${span}; ${view.reference ? `the yellow line is ${view.reference.name}, scaled` : "no --reference is given"}`]);
  const paths = uPlot.paths.stepped({ align: 1 });
  const series = [{ ...filled("live"), paths }, { stroke: colour("reference"), width: 1.2, paths }];
  const departed = problemsOf(view, "unlike_reference").flatMap(({ figures }) => Object.keys(figures));
  figuresIn(byId("histograms"), histograms.length).forEach((figure, place) => {
    const { name, axes: [axis] } = histograms[place];
    const counts = projected(histograms[place]);
    const edges = Array.from({ length: axis.bins + 1 }, (_, bin) => axis.low + (bin * (axis.high - axis.low)) / axis.bins);
    // The last edge needs a value too, for the last step to be drawn.
    const steps = (slots, scale) => edges.map((_, bin) => (sum(counts) && slots ? scale * slots[Math.min(bin + 1, axis.bins)] : null));
    const earlier = name in view.recent.distances && projected(view.reference.histograms.find((other) => other.name === name));
    caption(figure, histogramTitle(histograms[place]), compact(sum(counts)), departed.includes(name));
    figure.id = `histogram-${name}`;
    plot(figure, [edges, steps(counts, 1), steps(earlier, earlier && sum(counts) / Math.max(sum(earlier), 1))], { series, height: 120 });
    const distance = earlier ? `${view.recent.distances[name].toFixed(2)} from the reference; ` : "";
    readout(figure, figure.chart.over, distance + outsideNote(counts, axis), (x) => describeBin(edges, figure.chart.posToVal(x, "x"), counts, earlier));
  });
}
