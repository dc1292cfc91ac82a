const COMPACT = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const PREFIXES = ["", "k", "M", "G", "T"];

export function figure(value: number, unit: string): string {
  if (unit === "ratio") return `${COMPACT.format(value * 100)}%`;
  const power = Math.abs(value) < 1e4 ? 0 : Math.min(Math.floor(Math.log10(Math.abs(value)) / 3), PREFIXES.length - 1);
  return COMPACT.format(value / 1000 ** power) + (PREFIXES[power] ?? "");
}

export function quantity(value: number | null | undefined, unit: string): string {
  if (value === null || value === undefined) return "no sample";
  if (unit === "ratio" || unit === "") return figure(value, unit);
  return figure(value, unit) + (unit.includes("/") ? "" : " ") + unit;
}

/** "14:03:10", in UTC. */
export function clockTime(unixSeconds: number): string {
  return new Date(unixSeconds * 1000).toISOString().slice(11, 19);
}

export function hostName(id: string): string {
  return id.replace(/^host\//, "");
}
