// Charts and canvases, in the colours of the page.

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const FONT = "11px system-ui, sans-serif";

/** Draws `data` with uPlot, which is set up on the figure's first use. */
function plot(figure, data, { series, height = 150, x = {}, y = {}, xValues, bands }) {
  const width = figure.clientWidth - 24;
  const line = { stroke: colour("line"), width: 1 };
  const axis = { stroke: colour("faint"), font: FONT, grid: line, ticks: { ...line, size: 3 }, gap: 3 };
  figure.chart ??= new uPlot(
    {
      width,
      height,
      bands,
      legend: { show: false },
      cursor: { show: false },
      // The last tick's label reaches past the axis.
      padding: [8, 24, 0, 0],
      scales: { x: { time: false, ...x }, y: { range: (_, __, most) => [0, 1.08 * most || 1], ...y } },
      axes: [
        { ...axis, size: 22, space: 52, ...(xValues && { values: (_, ticks) => ticks.map(xValues) }) },
        { ...axis, size: 42, space: 24, values: (_, ticks) => ticks.map(compact) },
      ],
      series: [{}, ...series.map((one) => ({ width: 1.5, points: { show: false }, ...one }))],
    },
    data,
    figure,
  );
  if (figure.chart.width !== width) figure.chart.setSize({ width, height });
  figure.chart.setData(data);
}

const filled = (name) => ({ stroke: colour(name), fill: `${colour(name)}30` });

/** A cleared canvas, in CSS pixels, that is sharp on any screen. */
function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = FONT;
  return { pen, width, height };
}

/** From navy to cyan, for a share from 0 to 1. Red and white stand out from it to every kind of eye. */
const heat = (share) => `hsl(${228 - 36 * share} 72% ${10 + 50 * share}%)`;

/**
 * Draws two axes, each `{ title, low, high, ticks }`, around a plane. Returns functions between values and pixels.
 * `right` leaves room for a legend.
 */
function plane({ pen, width, height }, [x, y], right = 10) {
  const [left, top, bottom] = [48, 6, height - 32];
  const [across, up] = [(width - right - left) / (x.high - x.low), (bottom - top) / (y.high - y.low)];
  const at = ([u, v]) => [left + (u - x.low) * across, bottom - (v - y.low) * up];
  [pen.fillStyle, pen.textBaseline, pen.textAlign] = [colour("faint"), "middle", "center"];
  for (const tick of x.ticks) {
    pen.fillText(tick, Math.min(at([tick, 0])[0], width - pen.measureText(tick).width / 2), bottom + 11);
    pen.fillRect(at([tick, 0])[0] - 0.5, bottom, 1, 4);
  }
  pen.fillText(x.title, (left + width - right) / 2, height - 7);
  pen.save();
  pen.rotate(-Math.PI / 2);
  pen.fillText(y.title, -(top + bottom) / 2, 7);
  pen.restore();
  pen.textAlign = "right";
  for (const tick of y.ticks) {
    pen.fillText(tick, left - 6, at([0, tick])[1]);
    pen.fillRect(left - 4, at([0, tick])[1] - 0.5, 4, 1);
  }
  const box = (low, high) => {
    const [[x0, y0], [x1, y1]] = [at(low), at(high)].map((corner) => corner.map(Math.round));
    return [x0, y1, x1 - x0, y0 - y1];
  };
  return { at, box, valuesAt: (u, v) => [x.low + (u - left) / across, y.low + (bottom - v) / up] };
}
