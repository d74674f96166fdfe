// The state, and the node's list of problems. The page judges nothing itself.

const lasting = (view) => view.problems.filter((problem) => !problem.ended);
/** Those of some kinds, for marking the figure that shows them. */
const problemsOf = (view, ...kinds) => lasting(view).filter(({ kind }) => kinds.includes(kind));
const hasProblem = (view, ...kinds) => problemsOf(view, ...kinds).length > 0;

function showState(text, severity) {
  fill(byId("state"), [text]);
  byId("state").className = severity ? `bad ${severity}` : "";
  document.title = `thresher: ${text}`;
}

function periodOf({ began, ended }, view) {
  if (view.job) {
    const isOfAll = !ended && began.frames === view.frames;
    return isOfAll ? "" : `first seen by frame ${exact(began.frames)} of the input${ended ? `, gone by ${exact(ended.frames)}` : ""}`;
  }
  const run = began.run === null ? "" : `, run ${began.run}`;
  const start = (view.unix_seconds - began.unix_seconds < 12 * 3600 ? clock : dated)(began.unix_seconds);
  return ended ? `${start} to ${clock(ended.unix_seconds)}${run}` : `since ${start}${run}`;
}

/** To the histograms that a problem has figures of. */
function linksOf({ kind, figures }, view) {
  const named = view.histograms.filter(({ name }) => kind === "unlike_reference" && name in figures);
  const links = named.map((one) => Object.assign(element("a", histogramTitle(one)), { href: `#histogram-${one.name}` }));
  return links.length ? [element("span", "See ", ...links.flatMap((link) => ["; ", link]).slice(1))] : [];
}

function problemItem(problem, view) {
  const { kind, severity, node, text, advice, held } = problem;
  const facts = [severity, kind, node && `on ${node}`, periodOf(problem, view), held && "held until there is evidence that it has ended"].filter(Boolean).join("  ·  ");
  return element(`li.${severity}`, element("strong", text), element("span", advice), ...linksOf(problem, view), element("small", facts));
}

function drawProblems(view) {
  // A report is about all of its input, so nothing in it is over.
  const isOver = (problem) => problem.ended && !view.job;
  const [now, ended] = [view.problems.filter((problem) => !isOver(problem)), view.problems.filter(isOver)];
  fill(byId("problems"), now.map((problem) => problemItem(problem, view)));
  fill(byId("ended"), ended.map((problem) => problemItem(problem, view)));
  byId("earlier").hidden = !ended.length;
  fill(byId("earlier").firstElementChild, [`Problems that have ended: ${ended.length}`]);
  const worst = ["critical", "warning", "info"].find((worst) => now.some(({ severity }) => severity === worst));
  showState(worst ? "needs attention" : view.idle && !view.job ? "healthy, waiting for data" : "healthy", worst);
}

/** `view` is the last that came, if any did. */
function drawSilence(view) {
  const advice = view ? `All below is as it was at ${clock(view.unix_seconds)}. The page keeps asking.` : "The page keeps asking.";
  const silence = element("li.critical", element("strong", "thresher does not answer"), element("span", advice));
  fill(byId("problems"), [silence, ...(view ? lasting(view) : []).map((problem) => problemItem(problem, view))]);
  showState("no answer", "critical");
}
