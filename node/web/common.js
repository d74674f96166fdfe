// What all parts of the page share. Text from the node only ever becomes text nodes.

/**
 * A selection's script adds its parts here, under the name that its inspector gives as `script`. Each is optional:
 * `draw(view)`, `tiles(view)`, `shows(counter)` (it needs no row of its own), `rank(frame)` (the least is shown), and
 * `drawFrame(frame, view, frames)`, which returns rows for the frame's table.
 */
const SCRIPTS = {};
const scriptOf = (view) => SCRIPTS[view.inspection?.script] ?? {};

const byId = (id) => document.getElementById(id);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** @type {(tag: string, ...children: (Node | string)[]) => HTMLElement} */
function element(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = document.createElement(name);
  made.classList.add(...classes);
  made.append(...children);
  return made;
}

/** Leaves what has not changed alone, so that it can be selected and copied, and is not read out again. */
function fill(parent, children) {
  const made = element("div", ...children);
  if (parent.innerHTML !== made.innerHTML) parent.replaceChildren(...made.childNodes);
}

/** @type {(table: HTMLElement, rows: [string, string][]) => void} */
function fillTable(table, rows) {
  fill(table, rows.map(([name, value]) => element("tr", element("th", name), element("td", value))));
}

/** Makes all of a grid's figures before any is drawn, since each one changes the width of the others. */
function figuresIn(grid, count) {
  while (grid.children.length < count) grid.append(element("figure", element("figcaption"), element("small")));
  while (grid.children.length > count) grid.lastChild.remove();
  return [...grid.children];
}

const canvasIn = (figure) => figure.querySelector("canvas") ?? figure.appendChild(element("canvas"));

/** For a figure of `figuresIn`. @type {(figure: Element, title: string, note: string, alarm?: boolean) => void} */
function caption(figure, title, note, alarm = false) {
  fill(figure.firstChild, [element("span", title), element("span", note)]);
  figure.classList.toggle("alarm", alarm);
}

const footnote = (figure, text) => fill(figure.querySelector("small"), [text]);

/** Each entry is a CSS background, and what it stands for. */
function legend(figure, entries) {
  const entry = ([background, text]) => {
    const swatch = element("i");
    swatch.style.background = background;
    return element("span", swatch, text);
  };
  fill(figure.querySelector(".legend") ?? figure.appendChild(element("div.legend")), entries.map(entry));
}

/** Keeps the figure's footnote at `describe(x, y)` while the pointer is over `area`, and otherwise at `note`. */
function readout(figure, area, note, describe) {
  const show = () => footnote(figure, (figure.pointer && describe(...figure.pointer)) || note);
  area.onpointermove = area.onclick = ({ offsetX, offsetY }) => show((figure.pointer = [offsetX, offsetY]));
  area.onmouseleave = () => show((figure.pointer = null));
  show();
}

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const PLAIN = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const compact = (number) => (Number.isFinite(number) ? COMPACT.format(number).replace("K", "k").replace("B", "G") : "–");
const percent = (part, whole) => (whole ? `${PLAIN.format((100 * part) / whole)} %` : "–");
const exact = (number) => number.toLocaleString("en");
const counted = (count, noun) => `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;
const clock = (unixSeconds) => new Date(1000 * unixSeconds).toLocaleTimeString("en-GB");
const dated = (unixSeconds) => new Date(1000 * unixSeconds).toISOString().replace(/T(.*)\..*/, " $1 UTC");

/** What the recent figures cover. */
function recentSpan({ recent, seconds, unix_seconds: now, job, idle }) {
  if (job) return job.shard ? `shard ${job.shard.index}/${job.shard.count} of the input` : "all of the input";
  if (!recent.frames) return "no frames yet";
  const length = `${Math.max(1, Math.round(recent.seconds))} s`;
  return idle ? `${length} until ${clock(now - seconds + recent.until)}` : `last ${length}`;
}
