// The top of the page: headline figures, rates, verdicts and counters; and the settings at its foot.

/** Rates are taken over so many looks, since chunks are large and may be rare. */
const RATE_LOOKS = 5;

const growth = (history, place, total) => history[place][total] - history[Math.max(0, place - RATE_LOOKS)][total];
const ratio = (history, place, total, by) => growth(history, place, total) / growth(history, place, by);

function drawIdentity(view) {
  const identity = [view.job?.validation ? "validate" : view.role, view.selection, view.run === null ? "no run yet" : `run ${view.run}`, view.backend, view.build];
  fill(byId("identity"), [identity.filter(Boolean).join("  ·  ")]);
  byId("job").hidden = !view.job;
  if (!view.job) return;
  fillTable(byId("job").firstChild, [
    ["input", view.job.inputs.join("\n")],
    ["command", view.job.command],
    ["in the folder", view.job.folder],
    ...(view.job.shard ? [["part", recentSpan(view)]] : []),
    ["frames kept", `${exact(view.kept_frames)} of ${exact(view.frames)}`],
    ["settings", `${view.selection}, with the hash ${view.settings_hash}; all settings and tables are listed at the end`],
    ["build", view.build],
    ["date", dated(view.unix_seconds)],
  ]);
}

function drawTiles(view, answers) {
  const { history, recent, job } = view;
  const rate = (total) => (job ? view[total] / view.seconds : answers ? ratio(history, history.length - 1, total, "seconds") : NaN);
  const { median, p99, max } = view.latency_ms.judged;
  const isCurrent = job || !view.idle;
  const tiles = [
    ["Frames a second", compact(rate("frames")), `${exact(view.frames)} in all`, hasProblem(view, "no_frames", "stalled")],
    ["Bytes a second", compact(rate("bytes")), `${counted(view.chunks, "chunk")} in all`],
    [
      "Frames kept",
      percent(sum(Object.values(recent.kept)), isCurrent && recent.frames),
      isCurrent ? `${percent(recent.kept_bytes, recent.bytes)} of bytes, ${recentSpan(view)}; ${exact(view.kept_frames)} in all` : `none are arriving; ${exact(view.kept_frames)} in all`,
      hasProblem(view, "kept_bytes_high"),
    ],
    view.role === "node" && ["Ring fill", percent(view.pending_chunks, view.ring_slots), `of ${counted(view.ring_slots, "slot")}`, hasProblem(view, "ring_filling")],
    view.role === "collector" && ["Nodes", `${view.connected_peers}`, `connected, of ${Math.max(view.nodes.length, view.connected_peers)}`, hasProblem(view, "node_down")],
    max > 0 && ["Chunk judged in", `${PLAIN.format(median)} ms`, `99 % of all within ${PLAIN.format(p99)} ms`],
    ["Chunks lost", compact(job ? view.lost_chunks : view.lately_lost_chunks), job ? "" : `in 10 minutes; ${exact(view.lost_chunks)} in all`, hasProblem(view, "data_lost")],
    ...(scriptOf(view).tiles?.(view) ?? []),
  ];
  const tile = ([name, value, note, alarm]) =>
    element(alarm ? "figure.alarm" : "figure", element("figcaption", name), element("strong", value), element("small", note));
  fill(byId("tiles"), tiles.filter(Boolean).map(tile));
}

function drawFlow(view) {
  const { history, job } = view;
  byId("flow").hidden = job && !view.frames;
  byId("rate").hidden = byId("kept").hidden = job && history.length < 2 * RATE_LOOKS;
  byId("fill").hidden = view.role !== "node";
  byId("counters").hidden = !Object.keys(view.recent.counters).length;
  byId("nodes").hidden = view.role !== "collector";
  drawNodes(view);
  drawReasons(view);
  drawCounters(view);

  const times = history.map(({ seconds }) => seconds - (job ? 0 : view.seconds));
  const x = { range: (_, first, last) => (job ? [first, last] : [Math.min(first, -60), 0]) };
  const trend = (id, valueAt, y) => {
    const values = history.map((_, place) => (Number.isFinite(valueAt(place)) ? valueAt(place) : null));
    if (!byId(id).hidden) plot(byId(id), [times, values], { series: [filled("live")], xValues: (seconds) => `${seconds} s`, x, y });
  };
  if (byId("flow").hidden) return;
  trend("rate", (place) => ratio(history, place, "frames", "seconds"));
  trend("kept", (place) => 100 * ratio(history, place, "kept_bytes", "bytes"));
  trend("fill", (place) => (100 * history[place].pending_chunks) / view.ring_slots, { range: [0, 100] });
}

function drawNodes(view) {
  const row = ({ name, silent_seconds: silence, is_busy: isBusy }) => {
    const isDown = problemsOf(view, "node_down").some(({ part }) => part.address === name);
    const kinds = lasting(view).filter(({ node }) => node === name).map(({ kind }) => kind);
    const state = silence === null ? "not heard yet" : isDown ? `silent for ${exact(Math.round(silence))} s` : isBusy ? "busy" : "idle";
    return element(isDown ? "tr.alarm" : "tr", element("th", name), element("td", [state, ...kinds].join(", ")));
  };
  fill(byId("nodes").lastChild, view.nodes.length ? view.nodes.map(row) : [element("tr", element("th", "none has connected yet"))]);
}

function drawReasons(view) {
  const { kept, frames } = view.recent;
  const most = Math.max(...Object.values(kept), 1);
  const row = (reason) => {
    const bar = element("i");
    bar.style.width = `${(100 * (kept[reason] ?? 0)) / most}%`;
    return [element("span", reason), bar, element("span", percent(kept[reason] ?? 0, frames))];
  };
  caption(byId("shares"), "Frames kept, by reason", recentSpan(view));
  fill(byId("reasons"), view.reasons.length ? view.reasons.flatMap(row) : ["none has been kept"]);
}

function drawCounters(view) {
  const { counters, seconds } = view.recent;
  const value = (count) => (view.job ? exact(count) : `${compact(count / seconds)} a second`);
  const rows = Object.entries(counters).filter(([name]) => !scriptOf(view).shows?.(name));
  caption(byId("counters"), "Counters", recentSpan(view));
  fillTable(byId("counters").lastChild, rows.map(([name, count]) => [name, value(count)]));
}

function drawDetails(view) {
  const text = (value) => (Array.isArray(value) ? value.map(text).join(", ") : `${Number.isFinite(value) ? +value.toPrecision(7) : value}`);
  const isTable = (value) => value?.constructor === Object || (Array.isArray(value) && value.some(isTable));
  const rows = (name, value) =>
    isTable(value) ? Object.entries(value).flatMap(([key, inner]) => rows(name ? `${name}.${key}` : key, inner)) : [[name, text(value)]];
  fillTable(byId("details"), [
    ...view.links.map((link) => [`link to ${link.to} ${link.address}`, link.state]),
    ["output", view.output ?? "none"],
    ["settings hash", view.settings_hash || "none yet"],
    ...rows("", view.settings ?? {}),
    ...Object.entries(view.tables).map(([name, table]) => [`table ${name}`, table ? "listed below" : "given"]),
  ]);
  // Only a report has their contents, and those never change.
  if (byId("tables").firstChild) return;
  const entry = (value) => (isTable(value) ? Object.entries(value).map(([key, inner]) => `${key}: ${text(inner?.constructor === Object ? entry(inner) : inner)}`).join(";  ") : text(value));
  const lines = (table) => (Array.isArray(table) ? table.map(entry) : Object.entries(table).map(([key, value]) => `${key}: ${[value].flat().map(entry).join(", ") || "none"}`));
  const listing = ([name, table]) => element("details", element("summary", `The table ${name}`), element("pre", lines(table).join("\n")));
  byId("tables").append(...Object.entries(view.tables).filter(([, table]) => table).map(listing));
}
