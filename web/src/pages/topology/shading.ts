import type { Incident } from "../../api/verdict";
import { SIGNS } from "../../app/Badge";
import { quantity } from "../../format";

/** A link, or a GPU's NVLinks. */
export interface Carrier {
  bytes_per_second: number | null;
  errors_per_second: number | null;
  up?: boolean | null;
  incident: number | null;
}

export interface Shade {
  /** A class: fault, warning, down, unknown, or level-0 to level-4. */
  tone: string;
  width: number;
  /** What is written on it, where it needs attention. */
  mark: string;
  /** Larger is more worth showing. */
  weight: number;
}

// Each level of errors is ten times the one below, from this many a second.
const FIRST_ERROR_LEVEL = 0.1;

/** How a part with that incident is marked. */
export function accusation(incidents: Incident[], id: number): { state: "fault" | "warning"; name: string } {
  const warns = incidents.find((incident) => incident.id === id)?.role === "warning";
  return warns ? { state: "warning", name: `warning ${id}` } : { state: "fault", name: `incident ${id}` };
}

/** Load is relative to the busiest of `all`, since few sources tell a link's speed. */
export function shader(all: Carrier[], byErrors: boolean, incidents: Incident[]): (carrier: Carrier) => Shade {
  const busiest = all.reduce((most, one) => Math.max(most, one.bytes_per_second ?? 0), 1);
  return ({ bytes_per_second: bytes, errors_per_second: errors, up, incident }) => {
    if (incident !== null) {
      const { state, name } = accusation(incidents, incident);
      return { tone: up === false ? "down" : state, width: 5, mark: `${SIGNS[state]} ${name}`, weight: Infinity };
    }
    if (up === false) return { tone: "down", width: 3, mark: "✕ down", weight: Infinity };
    const value = byErrors ? errors : bytes;
    if (value === null) return { tone: "unknown", width: 1, mark: "", weight: -1 };
    const steps = byErrors ? 1 + Math.log10(value / FIRST_ERROR_LEVEL) : (5 * value) / busiest;
    const level = Math.max(Math.min(Math.floor(steps), 4), 0);
    return { tone: `level-${level}`, width: 1 + level, mark: byErrors && level > 0 ? `▲ ${quantity(errors, "/s")}` : "", weight: value };
  };
}
