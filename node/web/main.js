// Draws the snapshot that a report holds, or else fetches one every second.

const REFRESH_MS = 1000;
const PATIENCE_MS = 5000;

let latest = JSON.parse(byId("snapshot").textContent);
const isLive = latest === null;

function draw() {
  if (!latest) return;
  const parts = [drawHeader, drawValidation, drawTiles, drawHistory, drawReasons, drawEvent, drawMaps, drawHistograms, drawDetails];
  parts.forEach((part) => part(latest, isLive));
}

async function refresh() {
  const view = await fetch("snapshot.json", { signal: AbortSignal.timeout(PATIENCE_MS) })
    .then((response) => response.json())
    .catch(() => null);
  setTimeout(refresh, REFRESH_MS);
  latest = view;
  if (view) draw();
  else showState("no answer: these figures are old", true);
}

byId("older").addEventListener("click", () => browse(-1));
byId("newer").addEventListener("click", () => browse(1));
for (const id of ["older", "newer", "follow", "recent"]) byId(id).addEventListener("click", draw);
addEventListener("resize", draw);
byId("following").hidden = byId("window").hidden = !isLive;
if (isLive) refresh();
else draw();
