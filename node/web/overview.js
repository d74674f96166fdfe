// The top of the page: state, headline figures, rates and verdicts.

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
