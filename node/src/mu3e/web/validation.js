// What `validate` measured against the truth: the table's headlines, and where signal is lost.

/** A bin is marked if its efficiency lies under this by so many standard deviations. */
const MIN_PERCENT = 95;
const CLEAR_DEVIATIONS = 3;

/** Wilson's interval, in per cent. Its middle lies nearer to 50 % than the share does. */
function wilson({ count, of }, deviations = 1) {
  const square = deviations ** 2;
  const half = deviations * Math.sqrt((count * (of - count)) / of + square / 4);
  return [-half, half].map((side) => (100 * (count + square / 2 + side)) / (of + square));
}

const isWeak = ({ kept }) => wilson(kept, CLEAR_DEVIATIONS)[1] < MIN_PERCENT;
const digitsFor = (error) => Math.min(Math.max(0, 1 - Math.floor(Math.log10(error))), 6);

function errorsOf(share, digits) {
  const [down, up] = wilson(share).map((end) => Math.abs(end - share.percent).toFixed(digits));
  return [`+${up}`, `−${down}`];
}

/** To the second digit of its error. */
function withErrors(share) {
  const digits = digitsFor(share.error);
  return share.of ? `${share.percent.toFixed(digits)} ${errorsOf(share, digits).join(" ")} %` : "unknown";
}

/** Bytes are kept a frame at a time, so their error does not follow from their count. */
const withGivenError = ({ of, percent, error }) => (of ? `${percent.toFixed(digitsFor(error))} ± ${error.toFixed(digitsFor(error))} %` : "–");

function drawEfficiency(figure, bins) {
  const ends = (end) => bins.map(({ kept }) => wilson(kept)[end]);
  const centres = bins.map(({ low, high }) => (low[0] + high[0]) / 2);
  const edge = { width: 0.5, stroke: `${colour("live")}80`, points: { show: bins.length === 1, size: 3 } };
  plot(figure, [centres, bins.map(({ kept }) => kept.percent), ends(1), ends(0)], {
    series: [{ stroke: colour("live"), points: { show: true, size: 5, fill: colour("live") } }, edge, edge],
    bands: [{ series: [2, 3], fill: filled("live").fill }],
    x: { range: [bins[0].low[0], bins.at(-1).high[0]] },
    y: { range: (_, least) => [Math.min(least, MIN_PERCENT), 100.2] },
    height: 200,
  });
}

function drawEfficiencyPlane(figure, bins, labels) {
  canvasIn(figure).className = "tall";
  const { pen, width, height } = surface(canvasIn(figure));
  const axis = (title, place) => {
    const ticks = [...new Set(bins.flatMap((bin) => [bin.low[place], bin.high[place]]))];
    return { title, ticks, low: Math.min(...ticks), high: Math.max(...ticks) };
  };
  const { box } = plane({ pen, width, height }, labels.map(axis), 48);
  const shade = (percent) => heat(0.15 + 0.45 * Math.max(0, (percent - MIN_PERCENT) / (100 - MIN_PERCENT)));
  pen.textAlign = "center";
  for (const bin of bins) {
    const [x, y, across, up] = box(bin.low, bin.high);
    pen.fillStyle = isWeak(bin) ? colour("bad") : shade(bin.kept.percent);
    pen.fillRect(x + 1, y + 1, across - 2, up - 2);
    pen.fillStyle = isWeak(bin) ? colour("page") : colour("text");
    const lines = [bin.kept.percent.toFixed(1), ...errorsOf(bin.kept, 1)];
    lines.forEach((line, place) => pen.fillText(line, x + across / 2, y + up / 2 + 12 * (place - 1), across - 4));
  }
  const [left, top, step] = [width - 42, 12, (height - 56) / (100 - MIN_PERCENT + 1)];
  pen.textAlign = "left";
  for (let percent = 100; percent >= MIN_PERCENT; percent--) {
    pen.fillStyle = shade(percent);
    pen.fillRect(left, top + (100 - percent) * step, 10, step);
    pen.fillStyle = colour("faint");
    pen.fillText(percent > MIN_PERCENT ? percent : `≤ ${percent}`, left + 13, top + (100.5 - percent) * step);
  }
  footnote(figure, `Per cent kept, with errors. Red: under ${MIN_PERCENT} % by ${CLEAR_DEVIATIONS} standard deviations. Blank: no decays.`);
}

function drawValidation({ job }) {
  byId("validation").hidden = !job?.validation;
  if (!job?.validation) return;
  byId("validation").innerHTML ||= `
    <div class="grid">
      <figure><figcaption>Frames kept</figcaption><table id="frames-kept"></table></figure>
      <figure><figcaption>Where signal decays were lost</figcaption><table id="losses"></table></figure>
      <figure><figcaption>Tracks found</figcaption><table id="tracks-found"></table></figure>
    </div>
    <h2>Signal frames kept, % <span class="note">errors and bands are Wilson intervals of one standard deviation</span></h2>
    <div class="grid" id="efficiencies"></div>
    <h2>All frames of the samples</h2>`;
  const { signal, beam, tracks } = job.validation;
  const rows = (shares) => shares.map(([name, share]) => [name, withErrors(share)]);
  const width = (resolution, unit) => (resolution ? `${resolution.width.toFixed(2)} ${unit}` : "–");
  fillTable(byId("frames-kept"), [
    ...rows([
      [`signal frames, of ${exact(signal.kept.of)}`, signal.kept],
      ["with the true candidate", signal.true_candidate],
      [`beam frames, of ${exact(beam.kept.of)}`, beam.kept],
    ]),
    ["beam bytes", withGivenError(beam.bytes_kept)],
    ...signal.vertex_resolution_mm.map((resolution, axis) => [`vertex resolution in ${"xyz"[axis]}`, width(resolution, "mm")]),
  ]);
  fillTable(byId("tracks-found"), [
    ...rows([
      ["signal tracks", tracks.signal_efficiency],
      ["all tracks", tracks.efficiency],
      ["ghosts", tracks.ghosts],
      ["clones", tracks.clones],
      ["purity", tracks.purity],
    ]),
    ["momentum resolution", width(tracks.momentum_resolution_mev, "MeV")],
  ]);
  const losses = signal.lost_at.filter(([, { count }]) => count).map(([cut, share]) => [`${cut}: ${exact(share.count)}`, share]);
  fillTable(byId("losses"), losses.length ? rows(losses) : [[signal.kept.of ? "none was lost" : "the samples hold none", ""]]);

  const plots = signal.efficiency.filter(({ bins }) => bins.length);
  byId("efficiencies").previousElementSibling.hidden = !plots.length;
  figuresIn(byId("efficiencies"), plots.length).forEach((figure, place) => {
    const { labels, bins } = plots[place];
    caption(figure, labels.length > 1 ? "Dalitz plot" : labels[0], "", bins.some(isWeak));
    (labels.length > 1 ? drawEfficiencyPlane : drawEfficiency)(figure, bins, labels);
  });
}
