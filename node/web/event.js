// The event display: a kept frame in two projections.

const MEV_PER_MM_TESLA = 0.29979;
const MARGIN_MM = 8;

/** The frames on offer, which stand still unless the display follows the run, and the one on show. */
const shelf = { frames: [], place: 0 };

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
function drawProjection(canvas, across, frame, detector) {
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
  if (across) path([[0, waist, 0], [0, 0, tip], [0, -waist, 0], [0, 0, -tip]]);
  else circle([0, 0, 0], scale * waist);
  pen.fill();

  pen.fillStyle = colour("faint");
  pen.fillText("20 mm", 0, height - 7);
  pen.fillRect(0, height - 3, 20 * scale, 2);
  frame?.hits.flat().forEach((hit) => dot(hit, 1.7));
  if (!frame?.candidate) return;

  pen.lineWidth = 1.8;
  for (const track of frame.candidate.tracks) {
    pen.strokeStyle = pen.fillStyle = colour(track.charge > 0 ? "positron" : "electron");
    path(helixPoints(frame.candidate.position_mm, track, detector));
    pen.stroke();
    track.hits.forEach((place, layer) => dot(frame.hits[layer][place], 3.6));
  }
  pen.fillStyle = colour("text");
  dot(frame.candidate.position_mm, 4);
}

function candidateRows(found) {
  const momentum = (vector) => `${Math.hypot(...vector).toFixed(1)} MeV`;
  return [
    ["vertex", `${found.position_mm.map((part) => part.toFixed(1)).join(", ")} mm`],
    ["from the target", `${found.target_distance_mm.toFixed(1)} mm`],
    ["sum of energies", `${found.energy_mev.toFixed(1)} MeV`],
    ["sum of momenta", momentum(found.momentum_mev)],
    ["vertex chi2", found.chi2.toFixed(1)],
    ["score", found.score.toFixed(2)],
    ...found.tracks.map((track) => [track.charge > 0 ? "e+ (orange)" : "e− (blue)", momentum(track.momentum_mev)]),
  ];
}

function drawEvent(view) {
  const detector = view.settings?.detector;
  byId("events").hidden = !detector;
  if (!detector) return;
  if (byId("follow").checked) {
    shelf.frames = view.recent_frames;
    // The best candidate, or else the newest frame.
    const scores = shelf.frames.map((frame) => frame.candidate?.score ?? Infinity);
    shelf.place = scores.lastIndexOf(Math.min(...scores));
  }
  const frame = shelf.frames[shelf.place];
  drawProjection(byId("transverse"), 0, frame, detector);
  drawProjection(byId("side"), 2, frame, detector);
  byId("frame").textContent = frame ? `Run ${frame.run}, frame ${frame.frame}` : "No frame has been kept yet";
  const rows = frame && [["kept for", frame.reason], ["hits by layer", frame.hits.map((hits) => hits.length).join(", ")]];
  fillTable(byId("candidate"), [...(rows ?? []), ...(frame?.candidate ? candidateRows(frame.candidate) : [])]);
}

function browse(step) {
  byId("follow").checked = false;
  shelf.place = Math.max(0, Math.min(shelf.place + step, shelf.frames.length - 1));
}
