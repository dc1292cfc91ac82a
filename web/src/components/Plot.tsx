import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import type { Trace } from "../api/verdict";
import { clockTime, figure } from "../format";
import { THEME_CHANGED, themeColour } from "../theme";

export interface Line {
  values: Trace;
  /** A custom property of the theme. */
  colour: string;
  dash?: number[];
  width?: number;
}

/** One time axis and one cursor, which several plots share. */
export interface Axis {
  /** Unix seconds. */
  times: number[];
  /** A position in `times`. */
  cursor: number;
  onCursor: (position: number) => void;
  /** The pointer borrows the cursor, and gives it back with no position. */
  onPointer: (position?: number) => void;
  /** Unix seconds. */
  onset?: number | null;
}

interface Props {
  axis: Axis;
  lines: Line[];
  band?: [Trace, Trace];
  unit: string;
  label: string;
}

const HEIGHT = 150;
const DAY = 86400;
const TICK_SECONDS = [5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, DAY, 2 * DAY, 7 * DAY, 28 * DAY];

/** Round times where at least two fit, and else the two ends. */
function timeTicks(from: number, to: number, step: number): number[] {
  const first = Math.ceil(from / step);
  const round = Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => (first + i) * step);
  return round.length > 1 ? round : [from, to];
}

function timeLabels(ticks: number[]): string[] {
  const [first = 0, second = 0] = ticks;
  if (second - first >= DAY) return ticks.map((tick) => new Date(tick * 1000).toISOString().slice(5, 10));
  return ticks.map((tick) => clockTime(tick).slice(0, second - first < 60 ? 8 : 5));
}

/** A value with no neighbour makes no line. */
function lonePoints(plot: uPlot, series: number): number[] {
  const values = plot.data[series] ?? [];
  const has = (i: number): boolean => typeof values[i] === "number";
  return Array.from(values, (_, i) => i).filter((i) => has(i) && !has(i - 1) && !has(i + 1));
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

function options(latest: { current: Props }, width: number): uPlot.Options {
  const { lines, unit } = latest.current;
  const rule = { stroke: themeColour("--rule"), width: 1 };
  const axis = { stroke: themeColour("--faint"), grid: rule, ticks: rule };
  const edge = { points: { show: false }, stroke: "transparent" };
  const pointAt = ({ cursor }: uPlot, event: MouseEvent): void => {
    if (event.type === "mousemove" && typeof cursor.idx === "number") latest.current.axis.onPointer(cursor.idx);
  };
  return {
    width,
    height: HEIGHT,
    legend: { show: false },
    padding: [10, 28, 0, 0],
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
    cursor: { y: false, points: { show: false }, drag: { x: false, y: false } },
    scales: { x: { range: (_, from, to) => (from === to ? [from - 5, to + 5] : [from, to]) }, y: { range: (_, least, most) => [Math.min(0, least * 1.1), most > 0 ? most * 1.1 : 1] } },
    axes: [
      { ...axis, size: 30, space: 70, incrs: TICK_SECONDS, splits: (_, _axis, from, to, step) => timeTicks(from, to, step), values: (_, ticks) => timeLabels(ticks) },
      { ...axis, size: (_, labels) => Math.max(60, ...(labels ?? []).map((text) => 16 + 8 * text.length)), values: (_, ticks) => ticks.map((tick) => figure(tick, unit)) },
    ],
    series: [
      {},
      edge,
      edge,
      ...lines.map(({ colour, dash, width = 2 }) => ({ points: { show: false, filter: lonePoints, size: 6, fill: themeColour(colour) }, stroke: themeColour(colour), dash, width })),
    ],
    bands: [{ series: [1, 2], fill: themeColour("--band") }],
    hooks: {
      draw: [(plot) => typeof latest.current.axis.onset === "number" && drawOnset(plot, latest.current.axis.onset)],
      setCursor: [(plot) => plot.cursor.event && pointAt(plot, plot.cursor.event)],
    },
  };
}

function dataOf({ axis: { times }, band, lines }: Props): uPlot.AlignedData {
  const traces = [band?.[1] ?? [], band?.[0] ?? [], ...lines.map((line) => line.values)];
  return [times, ...traces.map((trace) => times.map((_, i) => trace[i] ?? null))];
}

export function Plot(props: Props): JSX.Element {
  const { axis, lines, unit, label } = props;
  const { times, cursor } = axis;
  const latest = useRef(props);
  latest.current = props;
  const frame = useRef<HTMLDivElement>(null);
  const drawn = useRef<uPlot>();
  const marker = useRef(document.createElement("div"));

  useEffect(() => {
    const element = frame.current;
    if (!element) return;
    const plot = (drawn.current = new uPlot(options(latest, element.clientWidth), dataOf(props), element));
    marker.current.className = "cursor";
    plot.over.append(marker.current);
    const resizing = new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height: HEIGHT }));
    resizing.observe(element);
    const redraw = (): void => plot.redraw(false);
    addEventListener(THEME_CHANGED, redraw);
    return () => {
      removeEventListener(THEME_CHANGED, redraw);
      resizing.disconnect();
      plot.destroy();
    };
  }, [unit, lines.map((line) => line.colour).join()]);

  // New data comes with new times.
  useEffect(() => drawn.current?.setData(dataOf(props)), [times, label]);

  useEffect(() => {
    const [first = 0, last = 0, now = 0] = [times[0], times[times.length - 1], times[cursor]];
    marker.current.style.left = `${last > first ? (100 * (now - first)) / (last - first) : 50}%`;
  }, [cursor, times]);

  return <div ref={frame} role="img" aria-label={label} onMouseLeave={() => axis.onPointer()} />;
}

/** Moves the cursor by keyboard. */
export function Scrubber({ axis: { times, cursor, onCursor } }: { axis: Axis }): JSX.Element {
  const now = `${clockTime(times[cursor] ?? 0)} UTC`;
  return (
    <label class="scrubber">
      <time>{now}</time>
      <input type="range" aria-label="Time" aria-valuetext={now} min={0} max={times.length - 1} value={cursor} onInput={(event) => onCursor(event.currentTarget.valueAsNumber)} />
    </label>
  );
}
