// The trigger lines and the normalisation, which only raw hits have.

const isShownWithLines = (counter) => /^(line_.*|michel_tracks|live_frames)$/.test(counter);

function normalisationTiles(view) {
  if (!view.totals) return [];
  const [recent, all] = [view.inspection.recent_totals, view.totals];
  const frames = view.job || !view.idle ? view.recent.frames : 0;
  return [
    ["Michel tracks a live second", compact(frames ? recent.michel_tracks / recent.live_seconds : NaN), `${exact(all.michel_tracks)} in all`],
    ["Live time", percent(view.recent.counters.live_frames, frames), `${all.live_seconds.toPrecision(4)} s of beam in all`],
  ];
}

function drawLines(view) {
  byId("lines")?.toggleAttribute("hidden", !view.totals);
  if (!view.totals) return;
  if (!byId("lines")) byId("shares").insertAdjacentHTML("afterend", `<figure id="lines"><figcaption></figcaption><table></table></figure>`);
  const row = ([name, { fired, kept }]) => {
    const share = percent(view.inspection.recent_totals.lines[name]?.fired ?? 0, view.recent.frames);
    return element("tr", element("th", name), ...[share, exact(fired), exact(kept)].map((text) => element("td", text)));
  };
  const head = element("tr", element("th"), ...["fires in", "fired in all", "kept in all"].map((text) => element("td", text)));
  caption(byId("lines"), "Trigger lines", recentSpan(view));
  fill(byId("lines").lastChild, [head, ...Object.entries(view.totals.lines).map(row)]);
}
