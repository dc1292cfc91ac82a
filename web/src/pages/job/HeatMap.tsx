import type { JSX } from "preact";
import type { Trace } from "../../api/verdict";
import type { Job } from "../../api/views";
import { PartLink } from "../../components/PartLink";
import { clockTime, kindOf, nameOf, quantity, whole } from "../../format";

const LEVELS = 5;
// The scale never ends below this, or a healthy job's jitter would look like trouble.
const LEAST_SCALE_SECONDS = 0.25;

function worstOf(seconds: Trace): number {
  return Math.max(...seconds.map((value) => value ?? 0));
}

/** A cell is both darker and taller for a later rank. */
function Strip({ seconds, scale }: { seconds: Trace; scale: number }): JSX.Element {
  const shapes = Array.from({ length: LEVELS }, () => "");
  seconds.forEach((value, i) => {
    if (value === null) return;
    const level = Math.min(Math.floor((LEVELS * value) / scale), LEVELS - 1);
    shapes[level] += `M${i} ${LEVELS}v${-level - 1}h0.92v${level + 1}z`;
  });
  return (
    <svg viewBox={`0 0 ${seconds.length} ${LEVELS}`} preserveAspectRatio="none" aria-hidden="true">
      {shapes.map((shape, level) => (
        <path key={level} d={shape} class={`level-${level}`} />
      ))}
    </svg>
  );
}

export function HeatMap({ lateness: { times, ranks, rows } }: { lateness: Job["lateness"] }): JSX.Element {
  if (rows.length === 0) return <p class="empty">No rank has reported its collectives or its timings. Turn on NCCL Inspector, and give its logs to the agent.</p>;
  const scale = Math.max(LEAST_SCALE_SECONDS, ...rows.map((row) => worstOf(row.seconds)));
  return (
    <>
      <table class="heat" aria-label="Lateness by rank">
        <thead>
          <tr>
            <th scope="col">Rank</th>
            <th scope="col">Host</th>
            <th scope="col">
              <span>{clockTime(times[0] ?? 0)}</span> <span>{clockTime(times[times.length - 1] ?? 0)} UTC</span>
            </th>
            <th scope="col" class="numeric">
              Worst
            </th>
          </tr>
        </thead>
        <tbody>
          {rows.map(({ part, host, seconds }) => (
            <tr key={part}>
              <td>{kindOf(part) === "rank" ? <PartLink part={part}>{part.slice(part.lastIndexOf("/") + 1)}</PartLink> : "unknown"}</td>
              <td>{host && nameOf(host)}</td>
              <td>
                <Strip seconds={seconds} scale={scale} />
              </td>
              <td class="numeric">{quantity(worstOf(seconds), "s")}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <p class="faint">
        Each cell shows how long a rank kept another waiting. A full cell is {quantity(scale, "s")}, and a blank one has no record. A late rank may itself be waiting on a faulty part,
        so use Explain to find the cause.{ranks > rows.length && ` Of ${whole(ranks)} ranks, these ${rows.length} were late by the most.`}
      </p>
    </>
  );
}
