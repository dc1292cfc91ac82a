const COMPACT = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const PREFIXES = ["", "k", "M", "G", "T"];

function scaled(value: number): [string, string] {
  const power = Math.abs(value) < 1e4 ? 0 : Math.min(Math.floor(Math.log10(Math.abs(value)) / 3), PREFIXES.length - 1);
  return [COMPACT.format(value / 1000 ** power), PREFIXES[power] ?? ""];
}

function duration(seconds: number): string {
  const size = Math.abs(seconds);
  if (size === 0 || size >= 1) return `${COMPACT.format(seconds)} s`;
  return size >= 1e-3 ? `${COMPACT.format(seconds * 1e3)} ms` : `${COMPACT.format(seconds * 1e6)} µs`;
}

/** For an axis. */
export function figure(value: number, unit: string): string {
  if (unit === "ratio") return `${COMPACT.format(value * 100)}%`;
  return unit === "s" ? duration(value) : scaled(value).join("");
}

export function quantity(value: number | null | undefined, unit: string): string {
  if (value === null || value === undefined) return "no sample";
  if (unit === "ratio" || unit === "s" || unit === "") return figure(value, unit);
  const [digits, prefix] = scaled(value);
  return unit.startsWith("/") ? digits + prefix + unit : `${digits} ${prefix}${unit}`;
}

export function whole(value: number): string {
  return WHOLE.format(value);
}

/** "1 host", "1,250 hosts". */
export function count(value: number, noun: string): string {
  return `${whole(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** "14:03:10", in UTC. */
export function clockTime(unixSeconds: number): string {
  return new Date(unixSeconds * 1000).toISOString().slice(11, 19);
}

/** "2026-03-02 14:03:10 UTC". */
export function moment(rfc3339: string): string {
  const utc = new Date(rfc3339).toISOString();
  return `${utc.slice(0, 10)} ${utc.slice(11, 19)} UTC`;
}

/** "40 s", "12 min", "31 h". */
export function lapse(seconds: number): string {
  if (seconds < 120) return `${whole(seconds)} s`;
  return seconds < 7200 ? `${whole(seconds / 60)} min` : `${whole(seconds / 3600)} h`;
}

/** One of the API's names, such as returned_by_hand. */
export function words(name: string): string {
  return name.replaceAll("_", " ");
}

/** The first field of a part's id. */
export function kindOf(id: string): string {
  return id.split("/", 1)[0] ?? "";
}

/** The rest of it. */
export function nameOf(id: string): string {
  return id.slice(id.indexOf("/") + 1);
}
