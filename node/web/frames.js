// Browses the latest kept frames. The selection's script draws the one on show.

const MAX_LISTED_GROUPS = 10;

/** The frames on offer, oldest first. They stand still unless the page follows the run. */
const shelf = { frames: [], shown: undefined, isWhole: false, remark: "" };

/** A view for each settings hash. A paused page may hold frames that earlier settings have judged. */
const viewsBySettings = new Map();

const isSameFrame = (one, other) => one.run === other?.run && one.frame === other?.frame;
const onOffer = () => shelf.frames.filter(({ reason }) => [reason, ""].includes(byId("reason").value));

function showBest(view) {
  const [frames, rank] = [onOffer(), scriptOf(view).rank ?? (() => 0)];
  shelf.shown = frames[frames.map(rank).lastIndexOf(Math.min(...frames.map(rank)))];
}

/** A snapshot holds only the last few frames, so this asks for all that the node remembers. */
async function pause(refetch = false) {
  byId("follow").checked = false;
  shelf.remark = "";
  if (shelf.isWhole && !refetch) return;
  const fetched = (await ask("frames.json")) ?? [];
  const held = shelf.frames.filter((frame) => !fetched.some((other) => isSameFrame(frame, other)));
  if (byId("follow").checked) return;
  shelf.frames = [...held, ...fetched];
  shelf.isWhole = true;
}

async function browse(step) {
  await pause();
  const frames = onOffer();
  const place = frames.findIndex((frame) => isSameFrame(frame, shelf.shown));
  shelf.shown = frames[Math.max(0, Math.min(place + step, frames.length - 1))];
}

async function pick(text) {
  const [frame, run] = text.replace(/[\s,]/g, "").split(":").reverse();
  const find = () => shelf.frames.findLast((kept) => kept.frame === frame && (run === undefined || `${kept.run}` === run));
  await pause(!find());
  if (find()) [shelf.shown, byId("reason").value] = [find(), ""];
  else shelf.remark = `Frame "${text}" is not among these. \`thresher dump\` lists all that a recording has kept.`;
}

function drawFrames(view) {
  byId("events").hidden = (view.job && !view.recent_frames.length) || !view.selection;
  if (byId("events").hidden) return;
  viewsBySettings.set(view.settings_hash, view);
  const menu = byId("reason");
  const unlisted = ["", ...view.reasons].filter((name) => ![...menu.options].some(({ value }) => value === name));
  menu.append(...unlisted.map((name) => new Option(name || "any reason", name)));
  if (byId("follow").checked) {
    Object.assign(shelf, { frames: view.recent_frames, isWhole: Boolean(view.job), remark: "" });
    showBest(view);
  }
  const [frames, frame] = [onOffer(), shelf.shown];
  const place = frames.findIndex((other) => isSameFrame(other, frame));
  // A button that is disabled outright would lose the keyboard's focus.
  byId("older").ariaDisabled = `${!frames.length || (place <= 0 && shelf.isWhole)}`;
  byId("newer").ariaDisabled = `${!frames.length || (place === frames.length - 1 && shelf.isWhole)}`;
  const position = shelf.isWhole && frame ? `${place + 1} of the latest ${frames.length}` : "";
  fill(byId("place"), [shelf.remark || position]);
  fill(byId("frame"), [frame ? `Run ${frame.run}, frame ${frame.frame}` : "No such frame has been kept of late"]);
  const rows = scriptOf(view).drawFrame?.(frame, viewsBySettings.get(frame?.settings_hash) ?? view, shelf.frames) ?? [];
  const items = frame && (frame.items.length > MAX_LISTED_GROUPS ? ["items", exact(sum(frame.items))] : ["items by group", frame.items.join(", ")]);
  const common = frame && [["kept for", frame.reason + (frame.prescaled ? " (prescaled)" : "")], items];
  fillTable(byId("candidate"), [...(common ?? []), ...rows]);
}
