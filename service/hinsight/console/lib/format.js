// Numbers and times as people read them.

const formatter = (options) => new Intl.NumberFormat("en", options).format;

export const whole = formatter({ maximumFractionDigits: 0 });
export const compact = formatter({ notation: "compact", maximumFractionDigits: 1 });
export const percent = formatter({ style: "percent" });

export function score(value) {
  if (value === 0 || Math.abs(value) >= 100) return whole(value);
  return Math.abs(value) < 0.001 ? value.toExponential(1) : value.toFixed(Math.abs(value) < 1 ? 3 : 2);
}

const thousandths = (value) => value.toFixed(3);
export const signed = (value) => (value < 0 ? "−" : "+") + thousandths(Math.abs(value));

export const withInterval = (value, interval, format = thousandths) =>
  format(value) + (interval ? ` (${interval.map(format).join(" to ")})` : "");

export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

export function bytes(count) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(count, 1)) / 3));
  return `${Number((count / 1000 ** power).toPrecision(3))} ${["bytes", "kB", "MB", "GB"][power]}`;
}

export function duration(start, end) {
  const seconds = (new Date(end) - new Date(start)) / 1000;
  return seconds < 90 ? `${Number(seconds.toPrecision(2))} s` : `${Math.round(seconds / 60)} min`;
}

export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const day = (time) => new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });

/** The middle goes, since the titles of a series differ at their ends. */
export function shortened(text, most) {
  const [characters, tail] = [[...text], Math.ceil(most / 2) - 1 || 1];
  return characters.length > most
    ? [...characters.slice(0, most - 1 - tail), "…", ...characters.slice(-tail)].join("")
    : text;
}
