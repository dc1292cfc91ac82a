// Several lines in one plot, told apart by their dashes as well as their colours.
import type { JSX } from "preact";
import type { Trace } from "../api/verdict";
import type { Line } from "../components/Plot";

const DASHES = [[], [8, 4], [2, 3], [10, 3, 2, 3], [14, 4], [4, 4], [10, 3, 2, 3, 2, 3], [1, 6]];
export const MOST_LINES = DASHES.length;

export function linesOf(traces: Trace[]): Line[] {
  return traces.slice(0, MOST_LINES).map((values, i) => ({ values, colour: `--line-${i}`, dash: DASHES[i], width: 1.75 }));
}

export function Swatch({ position }: { position: number }): JSX.Element | null {
  if (position >= MOST_LINES) return null;
  return (
    <svg class="swatch" width="36" height="10" aria-hidden="true">
      <line x1="0" x2="36" y1="5" y2="5" stroke={`var(--line-${position})`} stroke-width="2" stroke-dasharray={DASHES[position]?.join(" ")} />
    </svg>
  );
}
