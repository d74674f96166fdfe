// What `validate` measured against the truth: the table's headlines, and where signal is lost.

/** A bin of so many decays or more is marked if its efficiency is under LEAST_PERCENT. */
const ENOUGH_DECAYS = 200;
const LEAST_PERCENT = 95;

const isWeak = ({ kept }) => kept.of >= ENOUGH_DECAYS && kept.percent < LEAST_PERCENT;

/** To the second digit of its error. */
function withError(share) {
  if (!share.of) return "–";
  const digits = Math.min(Math.max(0, 1 - Math.floor(Math.log10(share.error))), 6);
  return `${share.percent.toFixed(digits)} ± ${share.error.toFixed(digits)} %`;
}

function drawEfficiency(figure, bins) {
  const percents = (errors) => bins.map(({ kept }) => Math.min(kept.percent + errors * kept.error, 100));
  const centres = bins.map(({ low, high }) => (low[0] + high[0]) / 2);
  plot(figure, [centres, percents(0), percents(1), percents(-1)], {
    series: [{ stroke: colour("live"), points: { show: true, size: 5, fill: colour("live") } }, { width: 0 }, { width: 0 }],
    bands: [{ series: [2, 3], fill: filled("live").fill }],
    x: { range: [bins[0].low[0], bins.at(-1).high[0]] },
    y: { range: (_, least) => [Math.min(least, LEAST_PERCENT), 100.2] },
    height: 170,
  });
}

function drawEfficiencyPlane(figure, bins) {
  const { pen, width, height } = surface(canvasIn(figure));
  const [left, bottom] = [24, height - 16];
  const most = [0, 1].map((axis) => Math.max(...bins.map((bin) => bin.high[axis])));
  const at = ([x, y]) => [left + (x / most[0]) * (width - left - 8), bottom - (y / most[1]) * (bottom - 6)];
  [pen.textAlign, pen.textBaseline] = ["center", "middle"];
  for (const bin of bins) {
    const [[x0, y0], [x1, y1]] = [at(bin.low), at(bin.high)];
    const shade = Math.max(0, (bin.kept.percent - LEAST_PERCENT) / (100 - LEAST_PERCENT));
    pen.fillStyle = isWeak(bin) ? colour("bad") : heat(0.15 + 0.45 * shade);
    pen.fillRect(x0 + 1, y1 + 1, x1 - x0 - 2, y0 - y1 - 2);
    pen.fillStyle = colour("text");
    pen.fillText(bin.kept.percent.toFixed(1), (x0 + x1) / 2, (y0 + y1) / 2);
  }
  const edges = (axis) => new Set(bins.flatMap((bin) => [bin.low[axis], bin.high[axis]]));
  pen.fillStyle = colour("faint");
  edges(0).forEach((edge) => pen.fillText(edge, at([edge, 0])[0], height - 6));
  edges(1).forEach((edge) => pen.fillText(edge, left / 2, at([0, edge])[1]));
}

function drawValidation({ validation }) {
  byId("validation").hidden = !validation;
  if (!validation) return;
  const { signal, beam, tracks } = validation;
  const rows = (shares) => shares.map(([name, share]) => [name, withError(share)]);
  const width = (resolution, unit) => (resolution ? `${resolution.width.toFixed(2)} ${unit}` : "–");
  fillTable(byId("frames-kept"), [
    ...rows([
      ["signal frames", signal.kept],
      ["with the true candidate", signal.true_candidate],
      ["beam frames", beam.kept],
      ["beam bytes", beam.bytes_kept],
    ]),
    ...signal.vertex_resolution_mm.map((resolution, axis) => [`vertex resolution in ${"xyz"[axis]}`, width(resolution, "mm")]),
  ]);
  fillTable(byId("tracks-found"), [
    ...rows([
      ["signal tracks", tracks.signal_efficiency],
      ["all tracks", tracks.efficiency],
      ["ghosts", tracks.ghosts],
      ["clones", tracks.clones],
      ["purity", tracks.purity],
    ]),
    ["momentum resolution", width(tracks.momentum_resolution_mev, "MeV")],
  ]);
  fillTable(byId("losses"), rows(signal.lost_at));

  signal.efficiency.filter(({ bins }) => bins.length).forEach(({ labels, bins }, place) => {
    const figure = figureAt(byId("efficiencies"), place);
    caption(figure, labels.toReversed().join(" against "), "", bins.some(isWeak));
    (labels.length > 1 ? drawEfficiencyPlane : drawEfficiency)(figure, bins);
  });
}
