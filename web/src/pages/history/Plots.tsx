import type { JSX } from "preact";
import type { HistoryTimeline } from "../../api/history";
import { count, figure } from "../../format";

const COLOURED_CAUSES = 6;
const FAILURE_LEVELS = ["ran, and none failed", "1 failed", "2 or 3", "4 or more"];

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

function stepName({ from, step_seconds }: HistoryTimeline, step: number): string {
  const time = new Date(Date.parse(from) + step * step_seconds * 1000).toISOString();
  return step_seconds < 86400 ? `${time.slice(0, 10)} ${time.slice(11, 16)}` : time.slice(0, 10);
}

function Dates({ timeline }: { timeline: HistoryTimeline }): JSX.Element {
  return (
    <div class="dates">
      <span>{stepName(timeline, 0)}</span>
      <span>{stepName(timeline, timeline.steps - 1)} UTC</span>
    </div>
  );
}

export function LossesPlot({ timeline }: { timeline: HistoryTimeline }): JSX.Element {
  const causes = timeline.lost
    .map(({ cause, gpu_hours }) => ({ cause: cause === "none" ? "start-up of jobs without trouble" : cause, gpu_hours }))
    .sort((one, other) => sum(other.gpu_hours) - sum(one.gpu_hours));
  const totalOf = (some: typeof causes, step: number): number => sum(some.map(({ gpu_hours }) => gpu_hours[step] ?? 0));
  const steps = Array.from({ length: timeline.steps }, (_, step) => step);
  const rest = causes.slice(COLOURED_CAUSES);
  const bands = [...causes.slice(0, COLOURED_CAUSES), ...(rest.length > 0 ? [{ cause: "the rest", gpu_hours: steps.map((step) => totalOf(rest, step)) }] : [])];
  const most = Math.max(...steps.map((step) => totalOf(bands, step)));
  if (most === 0) return <p class="empty">No loss is known.</p>;
  return (
    <figure class="losses">
      <div class="scale">
        <span>{figure(most, "")}</span>
        <span>0</span>
      </div>
      <svg role="img" aria-label="GPU-hours lost by cause over time" viewBox={`0 0 ${timeline.steps} 100`} preserveAspectRatio="none">
        {bands.map(({ cause, gpu_hours }, band) =>
          gpu_hours.map(
            (hours, step) =>
              hours > 0 && (
                <rect key={`${cause} ${step}`} class={`cause-${band}`} x={step + 0.05} width={0.9} y={100 - (100 * totalOf(bands.slice(0, band + 1), step)) / most} height={(100 * hours) / most}>
                  <title>{`${stepName(timeline, step)}: ${figure(hours, "")} GPU-hours, ${cause}`}</title>
                </rect>
              ),
          ),
        )}
      </svg>
      <Dates timeline={timeline} />
      <figcaption>
        {bands.map(({ cause }, band) => (
          <span key={cause} class={`legend cause-${band}`}>
            {cause}
          </span>
        ))}
      </figcaption>
    </figure>
  );
}

export function HostMap({ timeline, lemons }: { timeline: HistoryTimeline; lemons: string[] }): JSX.Element {
  const levelOf = (failed: number): number => (failed === 0 ? 0 : Math.min(Math.floor(Math.log2(failed)) + 1, FAILURE_LEVELS.length - 1));
  if (timeline.hosts.length === 0) return <p class="empty">No source says where a job ran.</p>;
  return (
    <figure class="host-map">
      {timeline.hosts.map(({ host, attempts, failed }) => [
        <span key={host} class={lemons.includes(host) ? "lemon" : ""}>
          {host}
        </span>,
        <svg key={`${host} map`} role="img" aria-label={`${host}: ${count(sum(failed), "failed attempt")}`} viewBox={`0 0 ${timeline.steps} 1`} preserveAspectRatio="none">
          {attempts.map(
            (ran, step) =>
              ran > 0 && (
                <rect key={step} class={`failures-${levelOf(failed[step] ?? 0)}`} x={step + 0.02} width={0.96} height={1}>
                  <title>{`${host}, ${stepName(timeline, step)}: ${failed[step]} of ${count(ran, "attempt")} failed`}</title>
                </rect>
              ),
          )}
        </svg>,
      ])}
      <Dates timeline={timeline} />
      <figcaption>
        {FAILURE_LEVELS.map((name, level) => (
          <span key={name} class={`legend failures-${level}`}>
            {name}
          </span>
        ))}
        A gap is a time without jobs. Of a large fleet, the hosts with the most failures are shown.
      </figcaption>
    </figure>
  );
}
