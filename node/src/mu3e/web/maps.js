// Mu3e's occupancy maps: each layer unrolled, with a cursor that names the ladder and the sensor under it.

/** The size of a map in cells, and where a cell lies in degrees and mm. */
function layoutOf({ phi_degrees: phis, z_mm: zs, cells_a_sensor: [across, along] }) {
  const pitch = (middles, most) => Math.min(most, ...middles.slice(1).map((middle, place) => middle - middles[place]));
  const [width, length] = [pitch(phis, 45), pitch(zs, 25)];
  const corner = (column, row, more) => [
    phis[Math.floor(column / across)] + width * (((column % across) + more) / across - 0.5),
    zs[Math.floor(row / along)] + length * (((row % along) + more) / along - 0.5),
  ];
  const [columns, rows] = [phis.length * across, zs.length * along];
  const cornerOf = (cell, more) => corner(cell % columns, Math.floor(cell / columns), more);
  const sensorOf = (cell) => Math.floor(cell / columns / along) * phis.length + Math.floor((cell % columns) / across);
  return { columns, rows, cornerOf, sensorOf };
}

function ticksWithin(low, high, step) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, place) => (first + place) * step);
}

function describeCell(map, { cornerOf, sensorOf }, cell) {
  const [[phi, z], name] = [cornerOf(cell, 0.5), map.names[sensorOf(cell)]];
  const state = map.dead.includes(cell) ? ", dead" : map.hot.includes(cell) ? ", hot" : "";
  const where = `phi ${phi.toFixed(0)}°, z ${z.toFixed(0)} mm`;
  return name ? `ladder ${name[0]}, sensor ${name[1]}; ${where}; ${counted(map.counts[cell], "frame")}${state}` : `no sensor, or a masked one; ${where}`;
}

function drawMap(figure) {
  const { map, cursor } = figure;
  const [canvas, layout] = [surface(canvasIn(figure)), layoutOf(map)];
  const { cornerOf, sensorOf, columns } = layout;
  const [low, high] = [cornerOf(0, 0), cornerOf(map.counts.length - 1, 1)];
  const { box, valuesAt } = plane(canvas, [
    { title: "phi / degrees", low: low[0], high: high[0], ticks: ticksWithin(low[0], high[0], 90) },
    { title: "z / mm", low: low[1], high: high[1], ticks: ticksWithin(low[1], high[1], high[1] > 100 ? 100 : 30) },
  ]);
  const boxOf = (cell) => box(cornerOf(cell, 0), cornerOf(cell, 1));
  // A pixel wider, since ladders are not quite evenly spaced.
  const paint = (cell, style) => {
    canvas.pen.fillStyle = style;
    if (map.names[sensorOf(cell)]) canvas.pen.fillRect(...boxOf(cell).map((part, place) => part + (place === 2)));
  };
  // A few hot cells must not darken all the others.
  const top = map.counts.toSorted((a, b) => b - a)[columns] || 1;
  map.counts.forEach((count, cell) => paint(cell, heat(Math.min(count / top, 1))));
  map.dead.forEach((cell) => paint(cell, colour("bad")));
  map.hot.forEach((cell) => paint(cell, "white"));
  canvas.pen.strokeStyle = colour("reference");
  if (cursor in map.counts) canvas.pen.strokeRect(...boxOf(cursor));
  footnote(figure, cursor in map.counts ? describeCell(map, layout, cursor) : `from 0 (dark) to ${counted(top, "frame")} a cell`);
  figure.cellAt = (x, y) => {
    const holds = (cell) => valuesAt(x, y).every((value, axis) => cornerOf(cell, 0)[axis] <= value && value < cornerOf(cell, 1)[axis]);
    return map.counts.findIndex((_, cell) => holds(cell));
  };
}

function giveCursor(figure) {
  const canvas = canvasIn(figure);
  const moveTo = (cursor) => drawMap(Object.assign(figure, { cursor }));
  Object.assign(canvas, { tabIndex: 0, role: "application", ariaLabel: `Map of layer ${figure.map.layer}: the arrow keys move over it` });
  canvas.onpointermove = canvas.onclick = ({ offsetX, offsetY }) => moveTo(figure.cellAt(offsetX, offsetY));
  canvas.onmouseleave = canvas.onblur = () => moveTo(-1);
  canvas.onfocus = () => moveTo(figure.map.hot[0] ?? figure.map.dead[0] ?? 0);
  canvas.onkeydown = (event) => {
    const { columns, rows } = layoutOf(figure.map);
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowDown: -columns, ArrowUp: columns }[event.key];
    if (!step) return;
    event.preventDefault();
    moveTo((Math.max(figure.cursor, 0) + step + columns * rows) % (columns * rows));
  };
}

function drawMaps(view) {
  const maps = view.inspection.maps.filter(({ counts }) => counts.length);
  // A collector sees no hits, and nor does a node before its first chunk.
  byId("detector").hidden = !maps.some(({ counts }) => sum(counts));
  if (byId("detector").hidden) return;
  byId("detector").innerHTML ||= `<h2>Occupancy <span class="note"></span></h2><div class="grid" id="maps"></div>`;
  fill(byId("detector").querySelector(".note"), [`a sample, ${recentSpan(view)}; dead cells are red, hot ones white`]);
  figuresIn(byId("maps"), maps.length).forEach((figure, place) => {
    const { layer, dead, hot } = (figure.map = maps[place]);
    const alarm = problemsOf(view, "dead_region", "hot_region", "silent_layer").some(({ part }) => part.layer === layer);
    caption(figure, `Layer ${layer}`, `${dead.length} dead, ${hot.length} hot`, alarm);
    giveCursor(figure);
    drawMap(figure);
  });
}

function edgeTile(view) {
  const { momentum_edge_mev: edge, edge_shift_mev: shift } = view.inspection;
  const note = edge === null ? "too few tracks" : shift === null ? recentSpan(view) : `${shift.toFixed(2)} from the reference`;
  return ["Momentum edge", edge === null ? "–" : `${edge.toFixed(1)} MeV`, note, hasProblem(view, "momentum_edge_shifted")];
}

SCRIPTS.mu3e = {
  tiles: (view) => [edgeTile(view), ...qualityTiles(view), ...normalisationTiles(view)],
  shows: isShownWithLines,
  draw: (view) => [drawValidation, drawLines, drawMaps].forEach((part) => part(view)),
  rank: (frame) => frame.display?.candidate?.score ?? Infinity,
  drawFrame: drawEvent,
};
