// Words times in the reader's language and zone. None says "today" or "ago", which would go wrong on a page left open.

/** @typedef {string | number} Time */

/** @type {(options: Intl.DateTimeFormatOptions) => (time: Time) => string} */
function formatter(options) {
  const format = new Intl.DateTimeFormat(undefined, options);
  return (time) => format.format(new Date(time));
}

const date = { year: "numeric", month: "short", day: "numeric" };
const clock = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };

export const dayAndZone = formatter({ ...date, timeZoneName: "short" });
export const timeOfDay = formatter(clock);
export const fullTime = formatter({ ...date, ...clock, timeZoneName: "short" });
