// Whether the node keeps up: problems, headline figures, rates and verdicts.

// The same thresholds as in the alert rules.
const MOST_KEPT_BYTES = 0.01;
const MOST_RING_FILL = 0.8;
const TOO_MANY_CELLS = { dead: 10, hot: 1 };
const MOST_DISTANCE = 0.05;
const MOST_EDGE_SHIFT_MEV = 1;

const edgeShift = (view) => (view.momentum_edge_mev ?? NaN) - (view.reference?.momentum_edge_mev ?? NaN);
const ringFill = (view, pending) => pending / Math.max(view.ring_slots, 1);
const keepsTooMuch = (view) => view.role !== "replay" && view.kept_bytes > MOST_KEPT_BYTES * view.bytes;

/** Per second: over the whole job in a report, and over the last few seconds on the live page. */
function rateOf(view, total, live) {
  if (!live) return view[total] / view.seconds;
  const recent = view.history.slice(-4);
  const [first, last] = [recent[0], recent.at(-1)];
  return recent.length > 1 ? (last[total] - first[total]) / (last.seconds - first.seconds) : 0;
}

function problemsOf(view, live) {
  const departed = Object.keys(view.distances).filter((name) => view.distances[name] > MOST_DISTANCE);
  const counted = (count, what) => count > 0 && `${what}: ${count}`;
  const oddCells = (kind) => (map, layer) =>
    map[kind].length >= TOO_MANY_CELLS[kind] && `layer ${layer} has ${map[kind].length} ${kind} cells`;
  return [
    view.stalled && "chunks are waiting, and none has been stored for 10 s",
    live && view.history.length > 3 && !rateOf(view, "settled_chunks", live) && "no frames are arriving here",
    counted(view.lost_chunks, "lost chunks"),
    counted(view.damaged_chunks, "damaged chunks"),
    counted(view.conflicting_chunks, "conflicting chunks"),
    counted(view.kept.damaged, "damaged frames"),
    counted(view.gpu_fallbacks, "GPUs retired by an error"),
    keepsTooMuch(view) && `${percent(view.kept_bytes, view.bytes)} of the bytes are kept`,
    ...view.links.map((link) => link.state !== "up" && `the link to ${link.to} ${link.address} is ${link.state}`),
    ...view.warnings,
    ...view.maps.map(oddCells("dead")),
    ...view.maps.map(oddCells("hot")),
    departed.length > 0 && `unlike the reference: ${departed.join(", ")}`,
    Math.abs(edgeShift(view)) > MOST_EDGE_SHIFT_MEV && `the momentum edge has moved by ${edgeShift(view).toFixed(1)} MeV`,
  ].filter(Boolean);
}

function drawHeader(view, live) {
  const problems = problemsOf(view, live);
  const identity = [view.role, view.run === null ? "no run yet" : `run ${view.run}`, view.backend, view.build];
  byId("identity").textContent = identity.filter(Boolean).join("  ·  ");
  byId("problems").replaceChildren(...problems.map((problem) => element("li", problem)));
  showState(problems.length ? "needs attention" : "healthy", problems.length > 0);
}

function showState(text, bad) {
  byId("state").textContent = text;
  byId("state").classList.toggle("bad", bad);
}

function drawTiles(view, live) {
  const { median, p99 } = view.latency_ms.judged;
  const [fill, edge] = [ringFill(view, view.pending_chunks), view.momentum_edge_mev];
  const [shift, judges] = [edgeShift(view), view.role !== "collector"];
  const tiles = [
    ["Frames a second", compact(rateOf(view, "frames", live)), `${view.frames.toLocaleString("en")} in all`],
    ["Bytes a second", compact(rateOf(view, "bytes", live)), `${view.chunks.toLocaleString("en")} chunks in all`],
    ["Frames kept", percent(view.frames - view.dropped, view.frames), `${percent(view.kept_bytes, view.bytes)} of bytes`, keepsTooMuch(view)],
    live && judges && ["Ring fill", percent(fill, 1), view.role === "demo" ? "the demo runs flat out" : `of ${view.ring_slots} slots`, view.role === "node" && fill > MOST_RING_FILL],
    judges && ["Chunk judged in", `${median.toFixed(1)} ms`, `99 % within ${p99.toFixed(1)} ms`],
    ["Chunks lost", compact(view.lost_chunks), `${compact(view.passed_on_chunks)} passed on`, view.lost_chunks > 0],
    ["Momentum edge", edge === null ? "–" : `${edge.toFixed(1)} MeV`, Number.isNaN(shift) ? "" : `${shift.toFixed(2)} from the reference`, Math.abs(shift) > MOST_EDGE_SHIFT_MEV],
  ];
  const tile = ([name, value, note, alarm = false]) => {
    const figure = element("figure", element("figcaption", name), element("strong", value), element("small", note));
    figure.classList.toggle("alarm", alarm);
    return figure;
  };
  byId("tiles").replaceChildren(...tiles.filter(Boolean).map(tile));
}

function drawHistory(view, live) {
  const points = view.history.slice(1);
  byId("rate").hidden = byId("fill").hidden = !live && points.length < 2;
  byId("fill").hidden ||= view.role === "collector";
  if (byId("rate").hidden) return;
  const times = points.map((point) => point.seconds - (live ? view.seconds : 0));
  const rate = (point, last) => (point.frames - view.history[last].frames) / (point.seconds - view.history[last].seconds);
  const options = { series: [filled("live")], xValues: (seconds) => `${seconds} s` };
  plot(byId("rate"), [times, points.map(rate)], options);
  const fills = points.map((point) => 100 * ringFill(view, point.pending_chunks));
  if (!byId("fill").hidden) plot(byId("fill"), [times, fills], { ...options, y: { range: [0, 100] } });
}

function drawReasons(view) {
  const most = Math.max(...Object.values(view.kept), 1);
  const row = ([reason, frames]) => {
    const bar = element("i");
    bar.style.width = `${(100 * frames) / most}%`;
    return [element("span", reason), bar, element("span", percent(frames, view.frames))];
  };
  byId("reasons").replaceChildren(...Object.entries(view.kept).flatMap(row));
}

function drawDetails(view) {
  const section = ([name, keys]) => Object.entries(keys).map(([key, value]) => [`${name}.${key}`, setting(value)]);
  const setting = (value) =>
    Array.isArray(value) ? value.map(setting).join(", ") : `${Number.isFinite(value) ? +value.toPrecision(7) : value}`;
  const rows = [
    ...view.links.map((link) => [`link to ${link.to} ${link.address}`, link.state]),
    ["output", view.output ?? "none"],
    ["settings hash", view.settings_hash],
    ...Object.entries(view.settings ?? {}).flatMap(section),
  ];
  // Left alone, the text can be selected and copied.
  if (byId("details").shown !== String(rows)) fillTable(byId("details"), rows);
  byId("details").shown = String(rows);
}
