// Draws the snapshot that a report holds, or else fetches one every second.

const REFRESH_MS = 1000;
const TIMEOUT_MS = 4000;

let latest = JSON.parse(byId("snapshot").textContent);
const isLive = latest === null;
let answers = true;

/** `null` if there is no answer. */
async function ask(path) {
  if (!isLive || (!answers && path !== "snapshot.json")) return null;
  return fetch(path + location.search, { signal: AbortSignal.timeout(TIMEOUT_MS) })
    .then((response) => response.json())
    .catch(() => null);
}

function draw() {
  document.body.classList.toggle("stale", !answers);
  byId("follow").disabled = !answers;
  (answers ? latest && drawProblems : drawSilence)?.(latest);
  if (!latest) return;
  document.querySelector("main").hidden = false;
  drawIdentity(latest);
  drawDetails(latest);
  drawTiles(latest, answers);
  scriptOf(latest).draw?.(latest);
  drawFlow(latest);
  drawFrames(latest);
  drawHistograms(latest);
}

async function refresh() {
  const view = await ask("snapshot.json");
  setTimeout(refresh, REFRESH_MS);
  [latest, answers] = [view ?? latest, view !== null];
  draw();
}

function on(id, event, act) {
  byId(id).addEventListener(event, async (happened) => {
    if (event === "submit") happened.preventDefault();
    await act();
    draw();
  });
}

on("older", "click", () => browse(-1));
on("newer", "click", () => browse(1));
on("pick", "submit", () => pick(byId("number").value));
on("number", "input", () => pause());
on("follow", "change", () => byId("follow").checked || pause());
on("reason", "change", () => pause().then(() => showBest(latest)));
on("recent", "change", () => {});
addEventListener("resize", draw);
byId("following").hidden = byId("window").hidden = !isLive;
byId("settings").open = !isLive;
if (isLive) refresh();
else draw();
