// What all parts of the page share. Text from the node only ever becomes text nodes.

const byId = (id) => document.getElementById(id);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const FONT = "11px system-ui, sans-serif";

/** @type {(tag: string, ...children: (Node | string)[]) => HTMLElement} */
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** @type {(table: HTMLElement, rows: [string, string][]) => void} */
function fillTable(table, rows) {
  table.replaceChildren(...rows.map(([name, value]) => element("tr", element("th", name), element("td", value))));
}

/** The figure at a place in a grid, made on first use. @type {(grid: HTMLElement, place: number) => Element} */
function figureAt(grid, place) {
  while (grid.children.length <= place) grid.append(element("figure", element("figcaption")));
  return grid.children[place];
}

const canvasIn = (figure) => figure.querySelector("canvas") ?? figure.appendChild(element("canvas"));

/** @type {(figure: Element, title: string, note: string, alarm?: boolean) => void} */
function caption(figure, title, note, alarm = false) {
  figure.firstChild.replaceChildren(element("span", title), element("span", note));
  figure.classList.toggle("alarm", alarm);
}

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const PLAIN = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const compact = (number) => COMPACT.format(number).replace("K", "k").replace("B", "G");
const percent = (part, whole) => (whole ? `${PLAIN.format((100 * part) / whole)} %` : "–");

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
