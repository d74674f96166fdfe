// The xenon monitor's events and channels.

const CHANNEL_FAULTS = ["dead_channel", "noisy_channel", "gain_drift"];
const RED_REACH_PIXELS = 8;
const faultyChannels = (view) => problemsOf(view, ...CHANNEL_FAULTS).flatMap(({ figures }) => figures.channels);

/** A dot for each channel that is on. Those with a problem are red, and a click chooses one. */
function drawByChannel(figure, view, title, valueOf, chosen) {
  const [canvas, faulty] = [surface(canvasIn(figure)), faultyChannels(view)];
  const channels = view.inspection.channels.filter(({ is_on: isOn }) => isOn);
  const known = channels.filter((channel) => Number.isFinite(valueOf(channel)));
  const [low, high] = [Math.min(0, ...known.map(valueOf)), Math.max(0, ...known.map(valueOf))];
  const { at } = plane(canvas, [axisOver("channel", channels[0].id - 1, channels.at(-1).id + 1), axisOver("", 1.1 * low, 1.1 * high || 1)]);
  canvas.pen.fillStyle = colour("line");
  canvas.pen.fillRect(at([chosen.id, 0])[0] - 1, 6, 2, canvas.height - 38);
  for (const channel of known) {
    const [size, [x, y]] = [faulty.includes(channel.id) ? 6 : 2.5, at([channel.id, valueOf(channel)])];
    canvas.pen.fillStyle = colour(faulty.includes(channel.id) ? "bad" : "live");
    canvas.pen.fillRect(x - size / 2, y - size / 2, size, size);
  }
  caption(figure, title, `channel ${chosen.id}: ${compact(valueOf(chosen) ?? NaN)}`);
  footnote(figure, known.length < channels.length ? `too few PODs as yet in ${counted(channels.length - known.length, "channel")}` : "");
  canvasIn(figure).onclick = ({ offsetX, offsetY }) => {
    if (!known.length) return;
    const distance = (channel) => {
      const [x, y] = at([channel.id, valueOf(channel)]);
      // Channels lie closer than pixels, so a red one takes every click near it.
      return Math.hypot(x - offsetX, y - offsetY) - (faulty.includes(channel.id) ? RED_REACH_PIXELS : 0);
    };
    byId("channel").value = known.reduce((best, other) => (distance(other) < distance(best) ? other : best)).id;
    draw();
  };
}

function drawChannel([spectrum, areas, history], view, channel) {
  const steps = (values, low, high) => [values.map((_, place) => low + ((place + 1) * (high - low)) / values.length), values];
  const series = [filled("live")];
  caption(spectrum, `Channel ${channel.id}: noise power in counts², by MHz`, `r.m.s. ${compact(channel.noise_counts ?? NaN)}`);
  plot(spectrum, steps(channel.noise_spectrum, 0, view.inspection.highest_mhz), { series });

  const { axes: [, axis], counts } = view.recent.histograms.find(({ name }) => name === "lone_pod_area");
  const first = (view.inspection.channels.indexOf(channel) + 1) * (axis.bins + 2) + 1;
  const [row, half] = [counts.slice(first, first + axis.bins), (axis.high - axis.low) / axis.bins / 2];
  caption(areas, `Channel ${channel.id}: lone PODs, by area in phe`, compact(sum(row)));
  plot(areas, steps(row, axis.low - half, axis.high - half), { series });

  const drifts = channel.gain_history.map((ratio) => 100 * (ratio - 1));
  caption(history, `Channel ${channel.id}: drift of gain in %, from the start until now`, "");
  const range = (_, least, most) => [Math.min(least ?? 0, -5), Math.max(most ?? 0, 5)];
  plot(history, steps(drifts, 0, 100), { series: [{ stroke: colour("live") }], xValues: (share) => `${share} %`, y: { range } });
}

function lifetimeText(lifetime) {
  if (!lifetime) return "too few events";
  return lifetime.us ? `${lifetime.us.map((us) => exact(Math.round(us))).join(" ± ")} µs` : `over ${exact(Math.round(lifetime.at_least_us))} µs`;
}

function drawLifetime(figure, { recent, inspection: { lifetime } }) {
  const histogram = recent.histograms.find(({ name }) => name === "s2_against_drift");
  figure.hidden = !histogram;
  if (!histogram) return;
  const { at, pen } = drawDensity(figure, "S2 against drift time", histogram, false, `electron lifetime: ${lifetimeText(lifetime)}`);
  if (!lifetime?.us) return;
  pen.beginPath();
  [0, histogram.axes[0].high].forEach((us) => pen.lineTo(...at([us, lifetime.line[0] + lifetime.line[1] * us])));
  pen.strokeStyle = colour("bad");
  pen.stroke();
}

function drawXenon(view) {
  const { channels, specimen } = view.inspection;
  const named = (name) => (view.job || !byId("recent").checked ? view : view.recent).histograms.find((one) => one.name === name);
  byId("detector").hidden = !view.recent.histograms.some(({ name }) => name === "lone_pod_area");
  if (byId("detector").hidden) return;
  if (!byId("channel")) {
    byId("detector").innerHTML = `
      <div id="specimen"><h2>The largest sampled frame <span class="note">none has been kept</span></h2><div class="grid"></div></div>
      <h2>Events</h2><div class="grid even" id="planes"></div>
      <h2>Channels <span class="note" id="channel-span"></span> <label class="controls">channel <select id="channel"></select></label></h2>
      <div class="grid even" id="channels"></div><div class="grid even" id="one-channel"></div>`;
    byId("channel").onchange = draw;
  }
  const ids = channels.filter(({ is_on: isOn }) => isOn).map(({ id }) => id);
  if (`${ids}` !== `${[...byId("channel").options].map(({ value }) => value)}`) {
    byId("channel").replaceChildren(...ids.map((id) => new Option(id)));
    byId("channel").value = faultyChannels(view)[0] ?? ids[0];
  }
  byId("specimen").hidden = !specimen || view.recent_frames.length > 0;
  if (!byId("specimen").hidden) drawXenonEvent(byId("specimen").lastChild, specimen, view.inspection);

  const [bands, map, drift] = figuresIn(byId("planes"), 3);
  drawDensity(bands, "S2 against S1", named("s2_against_s1"), false);
  drawDensity(map, "Positions of each frame's largest S2", named("positions"), true);
  drawLifetime(drift, view);

  fill(byId("channel-span"), [`${recentSpan(view)}; red ones have a problem`]);
  const chosen = channels.find(({ id }) => `${id}` === byId("channel").value);
  const quantities = [
    ["PODs a frame", ({ pods }) => pods / view.recent.frames],
    ["Single-photoelectron area, phe", ({ spe_phe: area }) => area],
    ["Drift of gain, %", ({ gain_ratio: ratio }) => ratio && 100 * (ratio - 1)],
    ["Noise, r.m.s. counts", ({ noise_counts: noise }) => noise],
  ];
  figuresIn(byId("channels"), quantities.length).forEach((figure, place) => drawByChannel(figure, view, ...quantities[place], chosen));
  drawChannel(figuresIn(byId("one-channel"), 3), view, chosen);
}

function xenonTiles(view) {
  const [{ counters, seconds }, faulty] = [view.recent, new Set(faultyChannels(view))];
  const { lifetime } = view.inspection;
  const events = view.job ? ["Events", exact(counters.events ?? 0)] : ["Events a second", compact(view.idle ? NaN : counters.events / seconds)];
  return [
    [...events, `${percent(counters.single_scatters ?? 0, counters.events)} single scatters`, hasProblem(view, "rate_change")],
    ["Electron lifetime", lifetime?.us ? `${compact(lifetime.us[0])} µs` : "–", lifetimeText(lifetime), false],
    ["Faulty channels", `${faulty.size}`, `of ${view.inspection.channels.filter(({ is_on: isOn }) => isOn).length} that are on`, faulty.size > 0],
  ];
}

SCRIPTS.xenon = {
  tiles: xenonTiles,
  draw: drawXenon,
  rank: (frame) => -(frame.display?.s2?.pulse.area_phe ?? 0),
  drawFrame: (frame, view) => drawXenonEvent(byId("display"), frame?.display, view.inspection, Number(frame?.frame) * view.settings.pods.frame_us),
};
