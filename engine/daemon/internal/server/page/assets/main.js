// Draws the whole page anew whenever the daemon's report or the reader's choices change.
import { drawArrows } from "./arrows.js";
import { follow } from "./daemon.js";
import { drawDetail } from "./detail.js";
import { byId } from "./dom.js";
import { drawEvents } from "./events.js";
import { drawFleet } from "./fleet.js";
import { drawCounts, drawGraph, standIns } from "./graph.js";
import { addressOf, chosen } from "./parts.js";
import { drawCauses, drawHeader, drawNotices } from "./summary.js";

/** It is undefined until the first. @type {import("./daemon.js").Report | undefined} */
let report;

function draw() {
  if (!report) return;
  for (const drawPart of [drawHeader, drawNotices, drawCauses, drawCounts, drawGraph, drawDetail, drawFleet, drawEvents, drawArrows]) {
    drawPart(report);
  }
}

const itemOf = (ref) => report?.overview.items.find((item) => item.ref === ref);

/**
 * Selects what the address names, so that a selection can be sent to someone. It scrolls to that, unless something else
 * is to stay in view.
 * @type {(keptInView?: Element) => void}
 */
function showSelection(keptInView) {
  chosen.ref = new URLSearchParams(location.hash.slice(1)).get("ref") ?? "";
  const item = itemOf(chosen.ref);
  if (item?.class) chosen.classes.set(item.class, true);
  draw();
  byId("detail").scrollTop = 0;
  (keptInView ?? standIns()(item))?.scrollIntoView({ block: "nearest" });
}

/** @type {(ref: string, keptInView?: Element) => void} */
function select(ref, keptInView) {
  if (ref !== chosen.ref) history.pushState(null, "", ref ? addressOf(ref) : location.pathname);
  showSelection(keptInView);
}

function setFilter(text) {
  chosen.filter = text.trim().toLowerCase();
  chosen.classes.clear();
  draw();
}

/** What a click on an element does, by its data-action. @type {Record<string, (value: string, clicked: Element) => void>} */
const actions = {
  select(ref, clicked) {
    // Whoever is going through the root causes keeps their place.
    select(ref, byId("causes").contains(clicked) ? clicked : undefined);
    byId("detail").focus({ preventScroll: true });
  },
  close() {
    const item = itemOf(chosen.ref);
    select("");
    standIns()(item)?.focus({ preventScroll: true });
  },
  open(ref, clicked) {
    chosen.classes.set(ref, clicked.ariaExpanded !== "true");
    select(ref);
  },
  filter(text) {
    byId("filter").value = text === chosen.filter ? "" : text;
    setFilter(byId("filter").value);
  },
  unfold(list) {
    if (!chosen.lists.delete(list)) chosen.lists.add(list);
    draw();
  },
};

/** Lights up each resource that has a new event. @type {(earlier: import("./daemon.js").Entry[]) => void} */
function flashNews(earlier) {
  if (matchMedia("(prefers-reduced-motion)").matches) return;
  const known = new Set(earlier.map((entry) => entry.id));
  const standIn = standIns();
  for (const entry of report.events.filter((entry) => !known.has(entry.id))) {
    standIn(itemOf(entry.ref))?.animate([{ boxShadow: "0 0 10px 2px var(--state)" }, { boxShadow: "none" }], 1500);
  }
}

document.addEventListener("click", (event) => {
  const clicked = event.target.closest("[data-action]");
  const isForNewTab = event.ctrlKey || event.metaKey || event.shiftKey;
  if (!clicked || isForNewTab) return;
  event.preventDefault();
  actions[clicked.dataset.action](clicked.dataset.value, clicked);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && chosen.ref && event.target !== byId("filter")) actions.close();
});
byId("filter").addEventListener("input", (event) => setFilter(event.target.value));
window.addEventListener("popstate", () => showSelection());
new ResizeObserver(() => report && drawArrows(report)).observe(byId("lanes"));

follow((latest) => {
  const earlier = report;
  report = latest;
  if (!earlier) return showSelection();
  draw();
  flashNews(earlier.events);
});
