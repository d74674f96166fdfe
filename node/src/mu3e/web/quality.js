// What tracks say of the detector's timing, alignment and efficiency. Only raw hits have it.

function qualityTiles(view) {
  const { quality, set_resolution_ns: set } = view.inspection;
  if (!quality) return [];
  const { time_resolution_ns: resolution, hit_error_mm: error, hit_efficiency: efficiencies, target_offset_mm: offsets } = quality;
  const shown = (value, digits, unit = "") => (value === null ? "–" : `${value.toFixed(digits).replace(/^-(?=[0.]+$)/, "")}${unit}`);
  const known = efficiencies.filter((share) => share !== null);
  const each = efficiencies.map((share) => shown(share === null ? null : 100 * share, 0));
  const distance = offsets.includes(null) ? null : Math.hypot(...offsets);
  return [
    ["Time resolution", shown(resolution, 1, " ns"), `the setting is ${shown(set, 1, " ns")}`, hasProblem(view, "bad_timing")],
    ["Hit error", shown(error, 2, " mm"), "from the kinks of tracks", hasProblem(view, "misalignment")],
    ["Least hit efficiency", shown(known.length ? 100 * Math.min(...known) : null, 0, " %"), `by layer: ${each.join(", ")}`, hasProblem(view, "low_hit_efficiency")],
    ["Target's offset", shown(distance, 1, " mm"), `x, y, z: ${offsets.map((mm) => shown(mm, 1)).join(", ")}`, hasProblem(view, "target_off_centre")],
  ];
}
