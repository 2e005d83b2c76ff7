// Figures in words. Times and durations are in milliseconds.

const locale = "en-US";
const whole = new Intl.NumberFormat(locale);
const short = new Intl.NumberFormat(locale, { notation: "compact", maximumSignificantDigits: 3 });
const threeDigits = new Intl.NumberFormat(locale, { maximumSignificantDigits: 3 });

/** Stands for a figure that is not known. */
export const unknown = "–";

const known = (format) => (value, ...rest) => (Number.isFinite(value) ? format(value, ...rest) : unknown);

/** Converts the API's durations. */
export const fromNanos = (nanos) => nanos / 1e6;

/** Converts the API's times. One that is left out becomes NaN. */
export const instant = (text) => Date.parse(text);

export const count = known((n) => whole.format(n));
export const compact = known((n) => short.format(n < 10 ? Math.round(n * 10) / 10 : n));
export const rate = known((n) => `${compact(n)}/s`);
export const percent = known((share) => `${Math.round(share * 100)}%`);
export const plural = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;

export const bytes = known((n) => {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log10(Math.max(n, 1)) / 3));
  return `${threeDigits.format(n / 1000 ** power)} ${units[power]}`;
});

const longUnits = [["y", 365 * 86400], ["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];

export const duration = known((ms) => {
  if (ms < 0) return `−${duration(-ms)}`;
  if (ms === 0) return "0 s";
  if (ms < 1) return `${threeDigits.format(ms * 1000)} µs`;
  if (ms < 1000) return `${threeDigits.format(ms)} ms`;
  if (ms < 10_000) return `${Math.round(ms / 100) / 10} s`;
  const seconds = Math.round(ms / 1000);
  const first = longUnits.findIndex(([, size]) => seconds >= size);
  const [[name, size], [restName, restSize] = []] = longUnits.slice(first);
  const rest = Math.floor((seconds % size) / restSize);
  return `${Math.floor(seconds / size)} ${name}${rest ? ` ${rest} ${restName}` : ""}`;
});

/** A time in UTC, as the API's sentences and the windows have it, with its date unless that is today. */
export const clock = known((ms, { millis = false } = {}) => {
  const [date, time] = new Date(ms).toISOString().split("T");
  const today = new Date().toISOString().startsWith(date);
  return `${today ? "" : `${date} `}${time.slice(0, millis ? 12 : 8)}`;
});
