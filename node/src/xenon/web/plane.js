// What the xenon monitor's figures share: axes, coloured planes and maps of an array.

/** An axis for `plane`, with about five round ticks. */
function axisOver(title, low, high) {
  const rough = (high - low) / 5;
  const step = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(rough))).find((one) => one >= rough);
  const first = Math.ceil(low / step);
  const ticks = Array.from({ length: Math.floor(high / step) - first + 1 }, (_, place) => +((first + place) * step).toPrecision(9));
  return { title, low, high, ticks };
}

/** The room to leave on the right, so that a plane with two axes of one unit is not stretched. */
const roomForSquare = ({ width, height }, aspect) => Math.max(10, width - 48 - (height - 38) * aspect);

/** A histogram of two axes, on a logarithmic scale of colours. Returns the means to draw on it. */
function drawDensity(figure, title, { axes, counts }, isMap, note) {
  const [canvas, [x, y]] = [surface(canvasIn(figure)), axes];
  const right = isMap ? roomForSquare(canvas, (x.high - x.low) / (y.high - y.low)) : 10;
  const { at, box, valuesAt } = plane(canvas, axes.map(({ label, low, high }) => axisOver(label, low, high)), right);
  const corner = (column, row) => [x.low + (column * (x.high - x.low)) / x.bins, y.low + (row * (y.high - y.low)) / y.bins];
  const most = Math.max(...counts);
  let inside = 0;
  for (let column = 0; column < x.bins; column++) {
    for (let row = 0; row < y.bins; row++) {
      const count = counts[(column + 1) * (y.bins + 2) + row + 1];
      inside += count;
      canvas.pen.fillStyle = heat(count && 0.35 + (0.65 * Math.log(count + 1)) / Math.log(most + 1));
      canvas.pen.fillRect(...box(corner(column, row), corner(column + 1, row + 1)));
    }
  }
  caption(figure, title, `${exact(sum(counts))} in all`);
  legend(figure, [[heat(0), "empty"], [`linear-gradient(90deg, ${heat(0.35)}, ${heat(1)})`, `1 to ${exact(Math.max(most, 1))} in a bin, logarithmic`]]);
  readout(figure, canvasIn(figure), note ?? `${exact(sum(counts) - inside)} outside`, (...pixel) => {
    const values = valuesAt(...pixel);
    const [column, row] = axes.map(({ low, high, bins }, axis) => Math.floor((bins * (values[axis] - low)) / (high - low)));
    const isInside = column >= 0 && column < x.bins && row >= 0 && row < y.bins;
    return isInside && `at ${values.map(compact).join(", ")}: ${exact(counts[(column + 1) * (y.bins + 2) + row + 1])}`;
  });
  return { at, pen: canvas.pen };
}

/** The light in each sensor of the top array, with a cross at the position. */
function drawPattern(figure, { channels, pitch_mm: pitch }, { pattern, pulse }) {
  const canvas = surface(canvasIn(figure));
  const top = channels.map((channel, place) => ({ ...channel, light: pattern[place] })).filter(({ array }) => array === "top");
  if (!top.length) return footnote(figure, "the detector has no top array");
  const [x, y] = ["x / mm", "y / mm"].map((title, axis) => {
    const places = top.map(({ at_mm: at }) => at[axis]);
    return axisOver(title, Math.min(...places) - pitch, Math.max(...places) + pitch);
  });
  const { at } = plane(canvas, [x, y], roomForSquare(canvas, (x.high - x.low) / (y.high - y.low)));
  const [most, radius] = [Math.max(...top.map(({ light }) => light), 1e-3), Math.min(at([0.47 * pitch, 0])[0] - at([0, 0])[0], at([0, 0])[1] - at([0, 0.47 * pitch])[1])];
  const { pen } = canvas;
  for (const { at_mm: place, light, is_on: isOn } of top) {
    pen.beginPath();
    pen.arc(...at(place), Math.max(radius, 0.5), 0, 2 * Math.PI);
    [pen.fillStyle, pen.strokeStyle] = [heat(0.12 + 0.88 * Math.sqrt(Math.max(light, 0) / most)), colour("line")];
    if (isOn) pen.fill();
    else pen.stroke();
  }
  if (pulse.position_mm) {
    const [u, v] = at(pulse.position_mm);
    pen.fillStyle = colour("bad");
    pen.fillRect(u - 7, v - 1, 14, 2);
    pen.fillRect(u - 1, v - 7, 2, 14);
  }
  footnote(figure, `up to ${compact(most)} phe in a sensor; hollow ones are off`);
}
