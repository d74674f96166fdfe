// Mu3e's event display: a kept frame in two projections, and in time.

const MEV_PER_MM_TESLA = 0.29979;
const MARGIN_MM = 8;
const FRAME_NS = 64;

const millimetres = (hit) => hit.at.map((tenths) => tenths / 10);

/** The colour and the name of one of a candidate's tracks. */
function trackStyle({ tracks }, number) {
  if (tracks[number].charge < 0) return [colour("electron"), "e−"];
  return tracks.slice(0, number).some(({ charge }) => charge > 0) ? [colour("second-positron"), "second e+"] : [colour("positron"), "first e+"];
}

/** Points on a track's helix, from the vertex until it has left the outer layer or made half a turn. */
function helixPoints([x, y, z], { charge, momentum_mev: [px, py, pz] }, detector) {
  const bend = -charge * detector.field_tesla * MEV_PER_MM_TESLA;
  const points = [];
  for (let angle = 0; Math.abs(angle) < Math.PI; angle += 0.01 * Math.sign(bend || 1)) {
    const [along, aside] = [Math.sin(angle) / bend, (1 - Math.cos(angle)) / bend];
    points.push([x + along * px - aside * py, y + along * py + aside * px, z + (angle * pz) / bend]);
    if (Math.hypot(...points.at(-1).slice(0, 2)) > detector.layer_radius_mm.at(-1) + MARGIN_MM / 2) break;
  }
  return points;
}

/** `across` is the coordinate that runs to the right: 0 for x, 2 for z. y runs up. */
function drawProjection(canvas, across, display, detector, target) {
  const { pen, width, height } = surface(canvas);
  const { layer_radius_mm: radii, layer_half_length_mm: halves } = detector;
  const reach = [across ? halves : radii, radii].map((sizes) => 2 * (Math.max(...sizes) + MARGIN_MM));
  const scale = Math.min(width / reach[0], height / reach[1]);
  const at = (point) => [width / 2 + scale * point[across], height / 2 - scale * point[1]];
  const path = (points) => {
    pen.beginPath();
    points.forEach((point) => pen.lineTo(...at(point)));
  };
  const circle = (point, radius) => {
    pen.beginPath();
    pen.arc(...at(point), radius, 0, 2 * Math.PI);
  };
  const dot = (point, radius) => {
    circle(point, radius);
    pen.fill();
  };

  [pen.strokeStyle, pen.fillStyle] = [`${colour("faint")}70`, `${colour("faint")}28`];
  radii.forEach((radius, layer) => {
    const half = halves[layer];
    if (across) pen.strokeRect(...at([0, radius, -half]), 2 * scale * half, 2 * scale * radius);
    else circle([0, 0, 0], scale * radius);
    pen.stroke();
  });
  const [waist, tip] = [detector.target_radius_mm, detector.target_half_length_mm];
  if (across) path([[waist, 0], [0, tip], [-waist, 0], [0, -tip]].map(([y, z]) => [0, target[1] + y, target[2] + z]));
  else circle(target, scale * waist);
  pen.fill();

  pen.fillStyle = colour("faint");
  pen.fillText("20 mm", 0, height - 7);
  pen.fillRect(0, height - 3, 20 * scale, 2);
  display?.hits.flat().filter(Boolean).forEach((hit) => dot(millimetres(hit), 1.7));
  if (!display?.candidate) return;

  pen.lineWidth = 1.8;
  for (const [number, track] of display.candidate.tracks.entries()) {
    pen.strokeStyle = pen.fillStyle = trackStyle(display.candidate, number)[0];
    const points = helixPoints(display.candidate.position_mm, track, detector);
    path(points);
    pen.stroke();
    display.track_hits[number].filter(Boolean).forEach((hit) => dot(millimetres(hit), 3.6));
    // A ring marks where the missing hit should be.
    if (display.missing_hit?.[0] !== number) continue;
    circle(points.find(([x, y]) => Math.hypot(x, y) >= radii[display.missing_hit[1]]) ?? points.at(-1), 6);
    pen.stroke();
  }
  pen.fillStyle = colour("text");
  dot(display.candidate.position_mm, 4);
}

/** The display of the frame so many after `frame`, if the page has it. */
function neighbourOf(frame, offset, frames) {
  const wanted = { run: frame.run, frame: `${BigInt(frame.frame) + BigInt(offset)}` };
  return frames.find((other) => isSameFrame(other, wanted))?.display;
}

/** For each track and layer, the stamp from the start of the candidate's frame; NaN if its frame is not at hand. */
function trackTimes(frame, frames) {
  const { candidate, timing } = frame.display;
  return candidate.tracks.map((track, number) =>
    timing.frames[number].map((offset, layer) => FRAME_NS * offset + neighbourOf(frame, offset, frames)?.hits[layer][track.hits[layer]]?.ns),
  );
}

function drawTimeline(canvas, frame, frames) {
  const { pen, ...size } = surface(canvas);
  const { at, box } = plane({ pen, ...size }, [
    { title: "time stamp / ns from this frame's start", low: -FRAME_NS - 4, high: 2 * FRAME_NS, ticks: [-64, -32, 0, 32, 64, 96, 128] },
    { title: "layer", low: -0.5, high: 3.5, ticks: [0, 1, 2, 3] },
  ]);
  pen.fillStyle = `${colour("faint")}20`;
  pen.fillRect(...box([-4, -0.5], [FRAME_NS - 4, 3.5]));
  const dot = (point, radius) => {
    pen.beginPath();
    pen.arc(...at(point), radius, 0, 2 * Math.PI);
    pen.fill();
  };
  // Stamps come in steps, so the hits of a layer are spread by their azimuth.
  const height = (layer, { at: [x, y] }) => layer + Math.atan2(y, x) / 8;
  pen.fillStyle = colour("faint");
  for (const offset of [-1, 0, 1]) {
    const layers = neighbourOf(frame, offset, frames)?.hits ?? [];
    layers.forEach((hits, layer) => hits.filter(Boolean).forEach((hit) => dot([FRAME_NS * offset + hit.ns, height(layer, hit)], 1.5)));
  }
  const { candidate, timing, track_hits: trackHits } = frame.display;
  if (!timing) return;
  trackTimes(frame, frames).forEach((times, number) => {
    pen.fillStyle = trackStyle(candidate, number)[0];
    trackHits[number].forEach((hit, layer) => hit && dot([times[layer], height(layer, hit)], 3.6));
  });
  pen.fillStyle = colour("text");
  pen.fillRect(...box([timing.time_ns, -0.5], [timing.time_ns, 3.5]).with(2, 1));
}

function candidateRows(frame, frames) {
  const { candidate: found, timing, missing_hit: missing } = frame.display;
  const momentum = (vector) => `${Math.hypot(...vector).toFixed(1)} MeV`;
  const stamps = (number) => trackTimes(frame, frames)[number].map((time, layer) => (`${missing}` === `${[number, layer]}` ? "none" : Number.isNaN(time) ? "?" : time)).join(", ");
  const trackRows = (track, number) => [
    [trackStyle(found, number)[1], `${momentum(track.momentum_mev)}, chi2 ${track.chi2.toFixed(1)}`],
    ...(missing?.[0] === number ? [["its missing hit", `in layer ${missing[1]}, at the ring`]] : []),
    ...(timing ? [["its hits' times", `${stamps(number)} ns`]] : []),
  ];
  return [
    ["vertex", `${found.position_mm.map((part) => part.toFixed(1)).join(", ")} mm`],
    ...(timing ? [["vertex time", `${timing.time_ns.toFixed(1)} ns, chi2 ${timing.chi2.toFixed(1)}`]] : []),
    ["from the target", `${found.target_distance_mm.toFixed(1)} mm`],
    ["sum of energies", `${found.energy_mev.toFixed(1)} MeV`],
    ["sum of momenta", momentum(found.momentum_mev)],
    ["vertex chi2", found.chi2.toFixed(1)],
    ["score", found.score.toFixed(2)],
    ...found.tracks.flatMap(trackRows),
  ];
}

function drawEvent(frame, view, frames) {
  const [{ detector }, target] = [view.inspection, view.settings.target?.centre_mm ?? [0, 0, 0]];
  byId("display").innerHTML ||= `
    <figure><figcaption>Along the beam: x and y</figcaption><canvas id="transverse"></canvas></figure>
    <figure><figcaption>From the side: z and y</figcaption><canvas id="side"></canvas></figure>`;
  drawProjection(byId("transverse"), 0, frame?.display, detector, target);
  drawProjection(byId("side"), 2, frame?.display, detector, target);
  const found = frame?.display?.candidate;
  const ofCandidate = found ? [...found.tracks.map((_, number) => trackStyle(found, number)), [colour("text"), "vertex"]] : [];
  if (frame?.display?.missing_hit) {
    const [track] = trackStyle(found, frame.display.missing_hit[0]);
    ofCandidate.push([`radial-gradient(circle closest-side, transparent 55%, ${track} 60% 95%, transparent)`, "missing hit"]);
  }
  legend(byId("side").parentNode, [...ofCandidate, [colour("faint"), "other hits"], [`${colour("faint")}40`, "target"]]);
  if (view.inspection.has_times) {
    if (!byId("timeline")) byId("display").insertAdjacentHTML("beforeend", `<figure><canvas id="timeline"></canvas></figure>`);
    if (frame?.display) drawTimeline(byId("timeline"), frame, frames);
    else surface(byId("timeline"));
  }
  if (!frame?.display) return [];
  const start = ["time in the run", `${((Number(frame.frame) * FRAME_NS) / 1e9).toFixed(9)} s`];
  const lines = view.inspection.lines.filter((_, place) => (frame.display.lines >>> place) & 1);
  return [...(lines.length ? [["lines", lines.join(", ")]] : []), start, ...(frame.display.candidate ? candidateRows(frame, frames) : [])];
}
