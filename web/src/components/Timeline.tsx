import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { ChartData } from "../api/verdict";
import { Chart } from "./Chart";
import { Scrubber, type Axis } from "./Plot";

interface Props {
  charts: ChartData[];
  times: number[];
  onset?: string | null;
}

const COLUMNS: { title: string; groups: ChartData["group"][]; without: string }[] = [
  { title: "Job and NCCL", groups: ["job"], without: "There are no dated steps or GPU metrics." },
  { title: "GPU and host", groups: ["gpu", "host"], without: "No GPU or host on the chain has metrics." },
  { title: "NIC and RDMA", groups: ["nic"], without: "No NIC on the chain has metrics." },
  { title: "Fabric and switch", groups: ["switch"], without: "No switch port on the chain has metrics." },
];

// Far enough past the onset for the change to show in every chart.
const SETTLED_SECONDS = 120;

/** The slider sets a time, so that the cursor stays put when newer data comes. Until then, it follows `usual`. */
export function useAxis(times: number[], usual: number, onset: number | null = null): Axis {
  const [chosen, choose] = useState<number>();
  const [pointed, point] = useState<number>();
  const position = chosen === undefined ? -1 : times.findIndex((time) => time >= chosen);
  const onCursor = (moved: number): void => {
    point(undefined);
    choose(moved === usual ? undefined : times[moved]);
  };
  return { times, onset, cursor: pointed ?? (position < 0 ? Math.max(usual, 0) : position), onCursor, onPointer: point };
}

/** The last time, up to `limit`, at which the most charts have a value. */
function fullest({ charts, times }: Props, limit = Infinity): number {
  const filled = times.map((time, i) => (time > limit ? 0 : charts.filter((chart) => typeof chart.values[i] === "number").length));
  return filled.lastIndexOf(Math.max(...filled));
}

const NOTHING = <p class="empty">The sources hold nothing that was measured over time.</p>;

/** The layers side by side, on one time cursor that the pointer or the slider moves. */
export function Timeline(props: Props): JSX.Element {
  const { charts, times, onset } = props;
  const start = onset ? Date.parse(onset) / 1000 : null;
  const axis = useAxis(times, fullest(props, start === null ? Infinity : start + SETTLED_SECONDS), start);
  if (charts.length === 0) return NOTHING;
  return (
    <>
      <Scrubber axis={axis} />
      <div class="columns">
        {COLUMNS.map(({ title, groups, without }) => {
          const shown = charts.filter((chart) => groups.includes(chart.group));
          return (
            <div key={title}>
              <h3>{title}</h3>
              {shown.length === 0 && <p class="empty">{without}</p>}
              {shown.map((chart, i) => (
                <Chart key={i} chart={chart} axis={axis} suspect={chart.group !== "job" || chart.median.length > 0} />
              ))}
            </div>
          );
        })}
      </div>
      <p class="faint">The band holds the middle 80% of the peers.{start !== null && " The dotted line is the onset."}</p>
    </>
  );
}

/** The charts of one job or part, on one cursor. */
export function ChartGrid(props: Props): JSX.Element {
  const axis = useAxis(props.times, fullest(props));
  if (props.charts.length === 0) return NOTHING;
  return (
    <>
      <Scrubber axis={axis} />
      <div class="columns">
        {props.charts.map((chart, i) => (
          <Chart key={i} chart={chart} axis={axis} suspect={false} />
        ))}
      </div>
    </>
  );
}
