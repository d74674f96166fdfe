// The xenon monitor's event display: the TPC's summed waveform with its pulses, and its S1 and S2 close up.

const pulseColour = (kind) => colour({ s1: "good", s2: "reference", single_electron: "reference", veto: "bad" }[kind] ?? "faint");

const positionText = (pulse) => pulse?.position_mm?.map((mm) => mm.toFixed(1)).join(", ").concat(" mm");

function drawWaveform(figure, { us: [from, until], heights }, pulses, isLogarithmic) {
  const canvas = surface(canvasIn(figure));
  const scaled = (height) => (isLogarithmic ? Math.log10(1 + height) : height);
  const top = 1.15 * scaled(Math.max(...heights, 0.1));
  const { at, box } = plane(canvas, [axisOver("time / µs", from, until), axisOver(isLogarithmic ? "log10(1 + phe a sample)" : "phe a sample", 0, top)]);
  const { pen } = canvas;
  const labelled = [];
  for (const { kind, us } of pulses.filter(({ us }) => us[1] > from && us[0] < until)) {
    const [left, upper, width, height] = box([Math.max(us[0], from), 0], [Math.min(us[1], until), top]);
    pen.fillStyle = `${pulseColour(kind)}30`;
    pen.fillRect(left - 1, upper, width + 2, height);
    [pen.fillStyle, pen.textAlign] = [pulseColour(kind), "center"];
    // The largest come first.
    const half = pen.measureText(kind).width / 2 + 2;
    const middle = Math.max(half, Math.min(left + width / 2, pen.canvas.clientWidth - half));
    if (labelled.every(([other, reach]) => Math.abs(other - middle) > half + reach)) {
      pen.fillText(kind, middle, upper + 6);
      labelled.push([middle, half]);
    }
  }
  pen.beginPath();
  heights.forEach((height, column) => [0, 1].forEach((side) => pen.lineTo(...at([from + ((column + side) * (until - from)) / heights.length, scaled(height)]))));
  pen.strokeStyle = colour("live");
  pen.stroke();
}

/** Fills `grid`, and returns rows for the frame's table. */
function drawXenonEvent(grid, display, inspection, periodsUs = 0) {
  grid.classList.add("waveforms");
  const closeUps = ["s1", "s2"].filter((kind) => display?.[kind]);
  const [whole, ...others] = figuresIn(grid, display ? 1 + 2 * closeUps.length : 0);
  if (!display) return [];
  caption(whole, "Summed waveform of the TPC", counted(display.pulse_count, "pulse"));
  drawWaveform(whole, display.waveform, display.pulses, true);
  closeUps.forEach((kind, place) => {
    const [own, name] = [display[kind], kind.toUpperCase()];
    caption(others[2 * place], name, `${compact(own.pulse.area_phe)} phe`);
    footnote(others[2 * place], counted(own.pulse.saturated_channels, "saturated channel"));
    drawWaveform(others[2 * place], own.waveform, [own.pulse], false);
    caption(others[2 * place + 1], `${name} on the top array`, positionText(own.pulse) ?? "");
    drawPattern(others[2 * place + 1], inspection, own);
  });
  const pulseRow = ({ kind, detector, us, area_phe: area }) => [`${kind} in the ${detector} at ${us[0].toFixed(2)} µs`, `${exact(Math.round(area))} phe`];
  // The event's own S1 may be smaller than many others.
  const own = closeUps.map((kind) => display[kind].pulse);
  const listed = [...own, ...display.pulses.filter(({ detector, us }) => !own.some((one) => one.detector === detector && one.us[0] === us[0]))];
  return [
    ["class", display.class + (display.is_vetoed ? ", vetoed" : "")],
    ["position", positionText(display.s2?.pulse) ?? "–"],
    ["time in the run", display.time_ns === null ? "–" : `${(display.time_ns / 1e9 + periodsUs / 1e6).toFixed(6)} s`],
    ["drift time", display.drift_ns === null ? "–" : `${(display.drift_ns / 1000).toFixed(2)} µs`],
    ["depth", display.depth_mm === null ? "–" : `${display.depth_mm.toFixed(1)} mm`],
    ...listed.slice(0, 14).sort((one, other) => one.us[0] - other.us[0]).map(pulseRow),
  ];
}
