import type { JSX } from "preact";
import type { Verdict } from "../api/verdict";
import { figure, nameOf } from "../format";
import { causesOf } from "./Findings";
import { PartLink } from "./PartLink";

/** How much of a slowdown each cause accounts for. */
export function Slowdown({ verdict }: { verdict: Verdict }): JSX.Element | null {
  const { slowdown = 0, unexplained = 0 } = verdict.pace ?? {};
  if (slowdown <= 0) return null;
  const bar = (part: number): JSX.Element => (
    <span class="track">
      <i style={{ width: `${100 * Math.min(part / slowdown, 1)}%` }} />
    </span>
  );
  const shareOf = (part: number): string => `${Math.round(100 * Math.min(part / slowdown, 1))}%`;
  const causes = causesOf(verdict);
  return (
    <section aria-label="Slowdown">
      <h2>
        Slowdown <small>at its worst, a step takes {figure(slowdown, "ratio")} longer</small>
      </h2>
      <ol class="shares">
        {causes.map(({ cause, part, accounts_for }) => (
          <li key={cause + part} class="fault">
            <span>
              {cause} on <PartLink part={part}>{nameOf(part)}</PartLink>
            </span>
            {typeof accounts_for === "number" ? bar(accounts_for) : <span />}
            <small>{typeof accounts_for === "number" ? `up to ${shareOf(accounts_for)} of it` : "its share cannot be measured"}</small>
          </li>
        ))}
        {unexplained > 0 && (
          <li class="warning">
            <span>Unexplained</span>
            {bar(unexplained)}
            <small>at least {shareOf(unexplained)} of it</small>
          </li>
        )}
      </ol>
      {causes.length > 1 && <p class="faint">The job waits only for its slowest part, so these shares may add up to more than 100%.</p>}
    </section>
  );
}
