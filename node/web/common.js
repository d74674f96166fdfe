// What all parts of the page share. Text from the node only ever becomes text nodes.

const byId = (id) => document.getElementById(id);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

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
