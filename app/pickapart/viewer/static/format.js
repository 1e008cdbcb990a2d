// Figures as text.

export const whole = (value) => Math.round(value).toLocaleString("en");
export const percent = (share) => `${Math.floor(share * 100 + 1e-6)}%`;
export const brief = (value) => (value >= 10 ? whole(value) : value.toPrecision(2));
export const megabytes = (bytes) => `${(bytes / 1e6).toLocaleString("en", { maximumFractionDigits: 1 })} MB`;

export function duration(seconds) {
  if (seconds < 1) return `${brief(seconds * 1000)} ms`;
  if (seconds < 120) return `${brief(seconds)} s`;
  return seconds < 7200 ? `${whole(seconds / 60)} min` : `${whole(seconds / 3600)} h`;
}

/** The local time, with the date unless it is today's. */
export function clock(time) {
  const date = new Date(time);
  const day = date.toDateString() === new Date().toDateString() ? {} : { day: "numeric", month: "short" };
  return date.toLocaleTimeString("en-GB", day);
}

/** A frame's file name without its folders, or its camera's name, and its page if that is not the first. */
export function sourceName({ source, page = 0 }) {
  const name = source.includes("://") ? source : source.split(/[\\/]/).pop();
  return page ? `${name}, page ${page + 1}` : name;
}
