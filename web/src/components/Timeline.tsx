import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { clockTime } from "../format";
import type { ChartData } from "../model";
import { Chart } from "./Chart";

interface Props {
  charts: ChartData[];
  times: number[];
  onset: string | null;
}

const COLUMNS: { title: string; groups: ChartData["group"][]; without: string }[] = [
  { title: "Job", groups: ["job"], without: "There are no dated steps or GPU metrics." },
  { title: "GPU and host", groups: ["gpu", "host"], without: "No GPU or host on the chain has metrics." },
  { title: "NIC", groups: ["nic"], without: "No NIC on the chain has metrics." },
  { title: "Switch", groups: ["switch"], without: "No switch port on the chain has metrics." },
];

// Far enough past the onset for the change to show in every chart.
const SETTLED_SECONDS = 120;

/** The layers side by side, on one time cursor that the pointer or the slider moves. */
export function Timeline({ charts, times, onset }: Props): JSX.Element {
  const start = onset === null ? null : Date.parse(onset) / 1000;
  const settled = start === null ? -1 : times.findIndex((time) => time >= start + SETTLED_SECONDS);
  const [cursor, setCursor] = useState(settled < 0 ? Math.floor(times.length / 2) : settled);
  if (charts.length === 0) return <p class="empty">The sources hold nothing that was measured over time.</p>;
  const now = `${clockTime(times[cursor] ?? 0)} UTC`;
  return (
    <>
      <label class="scrubber">
        <time>{now}</time>
        <input type="range" aria-label="Time" aria-valuetext={now} min={0} max={times.length - 1} value={cursor} onInput={(event) => setCursor(event.currentTarget.valueAsNumber)} />
      </label>
      <div class="columns">
        {COLUMNS.map(({ title, groups, without }) => {
          const shown = charts.filter((chart) => groups.includes(chart.group));
          return (
            <div key={title}>
              <h3>{title}</h3>
              {shown.length === 0 && <p class="empty">{without}</p>}
              {shown.map((chart, i) => (
                <Chart key={i} chart={chart} times={times} onset={start} cursor={cursor} onCursor={setCursor} />
              ))}
            </div>
          );
        })}
      </div>
      <p class="faint">The band holds the middle 80% of the peers.{start !== null && " The dotted line is the onset."}</p>
    </>
  );
}
