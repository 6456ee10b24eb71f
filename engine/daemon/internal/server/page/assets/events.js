// Draws the latest events, newest first, under the date of each day.
import { element, show } from "./dom.js";
import { mark } from "./marks.js";
import { link, quiet } from "./parts.js";
import { dayAndZone, fullTime, timeOfDay } from "./time.js";

/** The state whose shape and colour each kind of event borrows. Any other kind is plain. */
const looks = {
  changed: "applied",
  refreshed: "applied",
  recovered: "applied",
  failed: "failed",
  stale: "stale",
  fighting: "fighting",
  waiting: "waiting",
  paused: "paused",
  drifted: "drifted",
  would_change: "drifted",
  would_refresh: "drifted",
  left_alone: "drifted",
};

/** @type {(report: import("./daemon.js").Report) => void} */
export function drawEvents({ events, unknownSince }) {
  let lastDay = "";
  const rows = events.map((entry) => {
    const day = dayAndZone(entry.time);
    const heading = day !== lastDay && element("li", { class: "day", "data-key": day }, day);
    lastDay = day;
    return [heading, row(entry, day)];
  });
  show("events",
    unknownSince && element("li", { class: "lost", "data-key": "lost" }, `Nothing is known after ${fullTime(unknownSince)}`),
    !unknownSince && events.length === 0 && element("li", { class: "quiet" }, "Nothing has happened yet."),
    rows);
}

/** @type {(entry: import("./daemon.js").Entry, day: string) => Element} */
function row({ id, event, ref, subject, text, cause, time, count, last }, day) {
  const look = looks[event] ?? "";
  const latest = dayAndZone(last) === day ? timeOfDay(last) : fullTime(last);
  return element("li", { class: "event", "data-key": String(id), "data-event": event, "data-state": look },
    element("time", { datetime: time, class: "quiet" }, timeOfDay(time)),
    mark(look),
    element("div", {},
      ref && element("div", {}, link(ref, subject)),
      element("span", { class: "what" }, text),
      count > 1 ? quiet(` ${count} times, last at ${latest}`) : cause && quiet(` (${cause})`)));
}
