import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { clockTime, figure, quantity } from "../format";
import type { ChartData } from "../model";

interface Props {
  chart: ChartData;
  times: number[];
  /** Unix seconds. */
  onset: number | null;
  /** A position in `times`. */
  cursor: number;
  onCursor: (position: number) => void;
}

const HEIGHT = 150;

function themeColour(name: string): () => string {
  return () => getComputedStyle(document.documentElement).getPropertyValue(name);
}

function drawOnset(plot: uPlot, onset: number): void {
  const { ctx, bbox } = plot;
  const x = plot.valToPos(onset, "x", true);
  if (x < bbox.left || x > bbox.left + bbox.width) return;
  ctx.save();
  ctx.strokeStyle = themeColour("--faint")();
  ctx.lineWidth = uPlot.pxRatio;
  ctx.setLineDash([2 * uPlot.pxRatio, 3 * uPlot.pxRatio]);
  ctx.beginPath();
  ctx.moveTo(x, bbox.top);
  ctx.lineTo(x, bbox.top + bbox.height);
  ctx.stroke();
  ctx.restore();
}

function options({ chart, onset, onCursor }: Props, width: number): uPlot.Options {
  const line = { stroke: themeColour("--rule"), width: 1 };
  const axis = { stroke: themeColour("--faint"), grid: line, ticks: line };
  const plain = { points: { show: false } };
  return {
    width,
    height: HEIGHT,
    legend: { show: false },
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
    cursor: { y: false, points: { show: false }, drag: { x: false, y: false } },
    scales: { y: { range: (_, least, most) => [Math.min(0, least), most > 0 ? most * 1.1 : 1] } },
    axes: [
      { ...axis, size: 30, values: (_, ticks) => ticks.map((tick) => clockTime(tick).slice(0, 5)), incrs: [60, 300, 600, 1800, 3600, 21600, 86400, 604800] },
      { ...axis, size: 52, values: (_, ticks) => ticks.map((tick) => figure(tick, chart.unit)) },
    ],
    series: [
      {},
      { ...plain, stroke: "transparent" },
      { ...plain, stroke: "transparent" },
      { ...plain, stroke: themeColour("--peers"), dash: [5, 4], width: 1.5 },
      { ...plain, stroke: themeColour(chart.group === "job" ? "--text" : "--suspect"), width: 2 },
    ],
    bands: [{ series: [1, 2], fill: themeColour("--band") }],
    hooks: {
      draw: onset === null ? [] : [(plot) => drawOnset(plot, onset)],
      setCursor: [({ cursor }) => typeof cursor.idx === "number" && onCursor(cursor.idx)],
    },
  };
}

/** One signal of one part, against the median and the band of its peers. */
export function Chart(props: Props): JSX.Element {
  const { chart, times, cursor } = props;
  const frame = useRef<HTMLDivElement>(null);
  const marker = useRef(document.createElement("div"));

  useEffect(() => {
    const element = frame.current;
    if (!element) return;
    const traces = [chart.high, chart.low, chart.median, chart.values].map((trace) => times.map((_, i) => trace[i] ?? null));
    const drawn = new uPlot(options(props, element.clientWidth), [times, ...traces], element);
    marker.current.className = "cursor";
    drawn.over.append(marker.current);
    const resizing = new ResizeObserver(() => drawn.setSize({ width: element.clientWidth, height: HEIGHT }));
    resizing.observe(element);
    const theme = matchMedia("(prefers-color-scheme: dark)");
    const redraw = (): void => drawn.redraw(false);
    theme.addEventListener("change", redraw);
    return () => {
      theme.removeEventListener("change", redraw);
      resizing.disconnect();
      drawn.destroy();
    };
  }, [chart, times]);

  useEffect(() => {
    marker.current.style.left = `${(100 * cursor) / Math.max(times.length - 1, 1)}%`;
  }, [cursor, times]);

  return (
    <figure class="chart">
      <figcaption>
        <strong>{chart.title}</strong>
        <span class={chart.group === "job" ? "key job" : "key suspect"}>
          {chart.subject}: <output>{quantity(chart.values[cursor], chart.unit)}</output>
        </span>
        {chart.median.length > 0 && (
          <span class="key peers">
            median of {chart.peers} {chart.peers === 1 ? "peer" : "peers"}: <output>{quantity(chart.median[cursor], chart.unit)}</output>
          </span>
        )}
      </figcaption>
      <div ref={frame} role="img" aria-label={`${chart.title} of ${chart.subject} over time`} />
      <code class="source">{chart.source}</code>
    </figure>
  );
}
