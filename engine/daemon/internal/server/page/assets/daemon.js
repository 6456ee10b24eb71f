// Asks the daemon how things stand, and knows when it no longer answers. The Go files beside this folder say what
// each field means.

/**
 * @typedef {{ref: string, state?: string, container?: boolean, class?: string, within?: number[], includes?: number[],
 *   reason?: string, retry_at?: string}} Item
 * @typedef {{from: number, to: number, notifies?: boolean}} Edge
 * @typedef {{item: number, blocks: number[]}} Cause
 * @typedef {{state: string, ref?: string, text: string, until?: string, reason?: string, note?: string}} Notice
 * @typedef {{node: string, state: string, noop?: boolean, catalog?: {environment: string, revision: string, compiled_at: string},
 *   notices: Notice[], counts: {state: string, count: number}[], polled?: number, polling?: number, items: Item[],
 *   edges: Edge[], causes: Cause[]}} Overview
 * @typedef {{id: number, event: string, ref?: string, subject?: string, text: string, cause?: string, count: number,
 *   time: string, last: string}} Entry
 * @typedef {{name: string, environment: string, state: string, noop?: boolean, heard?: string}} FleetNode
 * @typedef {{reading?: boolean, unknown_since?: string | number, confined?: boolean, unreadable?: number, nodes: FleetNode[]}} Fleet
 * @typedef {{overview: Overview, events: Entry[], fleet: ?Fleet, unknownSince?: number}} Report
 */

// In milliseconds. An answer that is overdue is still waited for, since it may only be large.
const interval = 1500;
const overdue = 4000;
const givenUp = 30000;

/** @type {Report} */
const nothing = {
  overview: { node: "taut", state: "unknown", notices: [], counts: [], items: [], edges: [], causes: [] },
  events: [],
  fleet: null,
};

/** The last answer of each route. @type {Map<string, {tag: string, body: unknown}>} */
const answers = new Map();

/** Returns the very same object for as long as the answer is the same. @type {(route: string) => Promise<unknown>} */
async function get(route) {
  const last = answers.get(route);
  const response = await fetch(route, {
    headers: last?.tag ? { "If-None-Match": last.tag } : {},
    cache: "no-store",
    signal: AbortSignal.timeout(givenUp),
  });
  if (response.status === 304) return last.body;
  if (!response.ok) throw new Error(`${route} gave ${response.status}`);
  const body = await response.json();
  answers.set(route, { tag: response.headers.get("ETag"), body });
  return body;
}

/** Keeps the names in a report, and forgets every state. @type {(report: Report, since: number) => Report} */
function unknown({ overview, events, fleet }, since) {
  const forget = (thing) => ({ ...thing, state: thing.state && "unknown", reason: undefined, retry_at: undefined, heard: undefined });
  return {
    unknownSince: since,
    overview: { ...forget(overview), notices: [], counts: [], polled: 0, polling: 0, items: overview.items.map(forget) },
    events,
    fleet: fleet && { unknown_since: fleet.unknown_since ?? since, nodes: fleet.nodes.map(forget) },
  };
}

/** Waits for the next poll. A browser slows the timers of a hidden tab, so showing it ends the wait. */
function rest() {
  return new Promise((resolve) => {
    setTimeout(resolve, interval);
    document.onvisibilitychange = resolve;
  });
}

/**
 * Reports each change for as long as the page is open. That goes for a hidden tab too, whose title and icon still show.
 * @type {(onChange: (report: Report) => void) => Promise<never>}
 */
export async function follow(onChange) {
  let report = nothing;
  let heardAt = Date.now();
  let isLost = false;
  const lose = () => {
    if (!isLost) onChange(unknown(report, heardAt));
    isLost = true;
  };
  for (;;) {
    const alarm = setTimeout(lose, overdue);
    try {
      // One at a time, so that a tab never takes more than one of the browser's few connections.
      const overview = await get("api/overview");
      const events = await get("api/events");
      const fleet = await get("api/fleet");
      if (isLost || overview !== report.overview || events !== report.events || fleet !== report.fleet) {
        onChange({ overview, events, fleet });
      }
      report = { overview, events, fleet };
      heardAt = Date.now();
      isLost = false;
    } catch (error) {
      if (!isLost) console.warn(error);
      lose();
    }
    clearTimeout(alarm);
    await rest();
  }
}
