import type { ComponentChildren, JSX } from "preact";
import type { Health } from "../api/views";

/** Each state has a sign as well as a colour. The worst comes first. */
export const SIGNS: Record<Health, string> = { fault: "✕", warning: "▲", blind: "?", victim: "↯", maintenance: "⚙", idle: "○", ok: "✓" };

export function Badge({ state, children = state }: { state: Health; children?: ComponentChildren }): JSX.Element {
  return (
    <span class={`badge ${state}`}>
      <span aria-hidden="true">{SIGNS[state]}</span> {children}
    </span>
  );
}
