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
      padding: [8, 10, 0, 0],
      scales: { x: { time: false, ...x }, y: { range: (_, __, most) => [0, 1.08 * most || 1], ...y } },
      axes: [
        { ...axis, size: 22, space: 44, ...(xValues && { values: (_, ticks) => ticks.map(xValues) }) },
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
