// The event display of straight tracks: a kept event along the beam, and from the side.

SCRIPTS.tracking = (() => {
  const inMm = (tenths) => tenths.map((part) => part / 10);
  const ORIGIN_COLOURS = { entering: "live", track: "good", photon: "positron" };
  const colourOf = ({ branch, stated, ends }) => (branch ? ORIGIN_COLOURS[branch.origin] : ends[1][2] > stated[2] ? "live" : "positron");

  /** An axis that holds these values, and ends on round numbers. */
  function axisAround(title, values) {
    const [least, most] = [Math.min(0, ...values), Math.max(1, ...values)];
    const power = 10 ** Math.floor(Math.log10((most - least) / 6));
    const step = power * [1, 2, 5, 10].find((factor) => 8 * factor * power >= most - least);
    const [low, high] = [step * Math.floor(least / step - 0.1), step * Math.ceil(most / step + 0.1)];
    const ticks = Array.from({ length: Math.round((high - low) / step) + 1 }, (_, place) => +(low + place * step).toFixed(1));
    return { title, low, high, ticks };
  }

  /** Fainter lines: from the beam to a track's first hit, or from a photon's parent to where it converts. */
  function lead({ branch, stated, ends }, tracks) {
    if (!branch) return [stated, ends[1][2] > stated[2] ? ends[0] : ends[1]];
    const parent = tracks[branch.parent];
    return parent && branch.origin === "photon" ? [parent.ends[0], branch.at, ends[0]] : [branch.at, ends[0]];
  }

  function drawProjection(canvas, { hits, tracks }, { project, titles, showsHits, showsLeads }) {
    const area = surface(canvas);
    const { pen } = area;
    const points = [...(showsHits ? hits : []), ...tracks.flatMap((track) => track.ends)].map((point) => project(inMm(point)));
    const { at } = plane(area, titles.map((title, axis) => axisAround(title, points.map((point) => point[axis]))));
    const pixelOf = (point) => at(project(inMm(point)));
    const stroke = (corners) => {
      pen.beginPath();
      corners.forEach((corner) => pen.lineTo(...pixelOf(corner)));
      pen.stroke();
    };
    pen.fillStyle = colour("text");
    const size = hits.length < 500 ? 2.5 : 1.4;
    if (showsHits) hits.forEach((hit) => pen.fillRect(...pixelOf(hit).map((pixel) => pixel - size / 2), size, size));
    const isSparse = tracks.length < 40;
    for (const track of tracks) {
      const own = colour(colourOf(track));
      [pen.strokeStyle, pen.lineWidth] = [`${own}${isSparse ? "ff" : "b0"}`, isSparse ? 1.5 : 0.8];
      stroke(track.ends);
      pen.strokeStyle = `${own}${isSparse ? "80" : "28"}`;
      pen.setLineDash(track.branch ? [3, 3] : []);
      if (showsLeads) stroke(lead(track, tracks));
      pen.setLineDash([]);
    }
  }

  function drawFrame(frame, { inspection: { of_showers: ofShowers, of_strips: ofStrips } }) {
    byId("display").innerHTML ||= `
      <figure><figcaption>Along the beam</figcaption><canvas id="transverse"></canvas></figure>
      <figure><figcaption>From the side</figcaption><canvas id="side"></canvas></figure>`;
    const display = frame?.display ?? { hits: [], tracks: [] };
    drawProjection(byId("transverse"), display, { project: ([x, y]) => [x, y], titles: ["x / mm", "y / mm"], showsHits: !ofStrips, showsLeads: ofShowers });
    // A strip gives a radius alone.
    const side = ofStrips
      ? { project: ([x, y, z]) => [z, Math.hypot(x, y)], titles: ["z / mm", "radius / mm"] }
      : { project: ([x, , z]) => [z, x], titles: ["z / mm", "x / mm"] };
    drawProjection(byId("side"), display, { ...side, showsHits: true, showsLeads: true });
    const kinds = ofShowers
      ? [["entering", "live"], ["from a photon", "positron"], ["from a track", "good"]]
      : [["forward", "live"], ["backward", "positron"]];
    const dashes = `repeating-linear-gradient(90deg, ${colour("faint")} 0 3px, transparent 3px 6px)`;
    const leads = ofShowers ? [dashes, "dashed: the link to where a track comes from"] : [`${colour("live")}50`, "faint: from the beam to the first hit"];
    legend(byId("side").parentNode, [[colour("text"), "hits"], ...kinds.map(([kind, name]) => [colour(name), kind]), leads]);
    if (!frame?.display) return [];
    const coloured = (name) => exact(display.tracks.filter((track) => colourOf(track) === name).length);
    const drawn = display.tracks.length < display.track_count ? `, of which ${display.tracks.length} are drawn` : "";
    return [["tracks", exact(display.track_count) + drawn], ...kinds.map(([kind, name]) => [kind, coloured(name)])];
  }

  function tiles({ recent: { frames, counters } }) {
    return [["Tracks an event", compact(counters.tracks / frames), `from ${compact(counters.hits / frames)} hits`]];
  }

  return { drawFrame, tiles, rank: (frame) => (frame.display?.track_count ? 0 : 1) };
})();
