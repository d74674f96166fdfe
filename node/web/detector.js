// Whether the detector is healthy: occupancy maps, and histograms against their reference.

/** From navy to cyan, for a share from 0 to 1. Red and white stand out from it to every kind of eye. */
const heat = (share) => `hsl(${228 - 36 * share} 72% ${10 + 50 * share}%)`;

function drawMap(canvas, { phi_bins: columns, counts, dead, hot }, halfLength) {
  const { pen, width, height } = surface(canvas);
  const [left, bottom, rows] = [34, height - 16, counts.length / columns];
  const edgeX = (column) => Math.round(left + (column * (width - left)) / columns);
  const edgeY = (row) => Math.round(bottom * (1 - row / rows));
  const paint = (cell, style) => {
    const [column, row] = [cell % columns, Math.floor(cell / columns)];
    pen.fillStyle = style;
    pen.fillRect(edgeX(column), edgeY(row + 1), edgeX(column + 1) - edgeX(column), edgeY(row) - edgeY(row + 1));
  };
  // A few hot cells must not darken all the others.
  const top = counts.toSorted((a, b) => b - a)[columns] || 1;
  counts.forEach((count, cell) => paint(cell, heat(Math.min(count / top, 1))));
  dead.forEach((cell) => paint(cell, colour("bad")));
  hot.forEach((cell) => paint(cell, "white"));

  const label = (text, x, y, align) => {
    pen.textAlign = align;
    pen.fillText(text, x, y);
  };
  pen.fillStyle = colour("faint");
  label("−180°", left, height - 2, "left");
  label("phi", edgeX(columns / 2), height - 2, "center");
  label("180°", width, height - 2, "right");
  label(halfLength.toFixed(0), left - 4, 9, "right");
  label("z/mm", left - 3, bottom / 2 + 4, "right");
  label(`−${halfLength.toFixed(0)}`, left - 4, bottom, "right");
}

function drawMaps(view) {
  byId("occupancy").hidden = !view.settings || view.role === "collector";
  if (byId("occupancy").hidden) return;
  view.maps.forEach((map, layer) => {
    const figure = figureAt(byId("maps"), layer);
    const alarm = map.dead.length >= TOO_MANY_CELLS.dead || map.hot.length >= TOO_MANY_CELLS.hot;
    caption(figure, `Layer ${layer}`, `${map.dead.length} dead, ${map.hot.length} hot`, alarm);
    drawMap(canvasIn(figure), map, view.settings.detector.layer_half_length_mm[layer]);
  });
}

function drawHistograms(view) {
  byId("reference").textContent = view.reference ? `the yellow line is ${view.reference.name}, scaled` : "no --reference is given";
  const histograms = byId("recent").checked ? view.recent_histograms : view.histograms;
  const paths = uPlot.paths.stepped({ align: 1 });
  const series = [{ ...filled("live"), paths }, { stroke: colour("reference"), width: 1.2, paths }];
  histograms.filter(({ name }) => name !== "verdict").forEach(({ name, axes: [axis], counts }, place) => {
    const edges = Array.from({ length: axis.bins + 1 }, (_, bin) => axis.low + (bin * (axis.high - axis.low)) / axis.bins);
    // The last edge needs a value too, for the last step to be drawn.
    const steps = (slots, scale) => edges.map((_, bin) => scale * slots[Math.min(bin + 1, axis.bins)]);
    const earlier = name in view.distances && view.reference.histograms.find((other) => other.name === name).counts;
    const reference = earlier ? steps(earlier, sum(counts) / Math.max(sum(earlier), 1)) : edges.map(() => null);
    const figure = figureAt(byId("histograms"), place);
    caption(figure, axis.label, compact(sum(counts)), view.distances[name] > MOST_DISTANCE);
    figure.title = `${sum(counts)} entries, of which ${counts[0]} lie below and ${counts.at(-1)} above the axis`;
    plot(figure, [edges, steps(counts, 1), reference], { series, height: 120 });
  });
}
