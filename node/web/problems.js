// What needs attention, in words.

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
