// The hits in each module, sensor or plane, with its number.

SCRIPTS.tracking.draw = (view) => {
  const { noun, hits, dead, noisy } = view.inspection.layers;
  byId("detector").hidden = !sum(hits);
  byId("detector").innerHTML ||= `<h2>Detector</h2><figure id="layers"><figcaption></figcaption><small></small><div class="bars"></div></figure>`;
  // A noisy one must not flatten all the others.
  const most = Math.max(...hits.filter((_, layer) => !noisy.includes(layer)), 1);
  const bar = (count, layer) => {
    const fault = dead.includes(layer) ? "dead" : noisy.includes(layer) ? "noisy" : "";
    const [column, made] = [element("i"), element(fault ? `span.${fault}` : "span")];
    column.style.height = `${Math.round(100 * Math.min(count / most, 1))}%`;
    made.title = `${noun} ${layer}: ${compact(count / view.recent.frames)} hits an event${fault && `, ${fault}`}`;
    made.append(column, element("label", `${layer}`));
    return made;
  };
  caption(byId("layers"), `Hits by ${noun}`, recentSpan(view), hasProblem(view, "dead_layer", "noisy_layer"));
  footnote(byId("layers"), `a full bar is ${compact(most / view.recent.frames)} hits an event`);
  fill(byId("layers").querySelector(".bars"), hits.map(bar));
  legend(byId("layers"), [[colour("bad"), "dead"], [colour("text"), "noisy"]]);
};
