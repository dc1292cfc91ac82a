import type { JSX } from "preact";
import type { ChartData } from "../api/verdict";
import { count, quantity } from "../format";
import { Plot, type Axis } from "./Plot";

/** One signal of one part, against the median and the band of its peers. Only a suspect is drawn as one. */
export function Chart({ chart, axis, suspect }: { chart: ChartData; axis: Axis; suspect: boolean }): JSX.Element {
  const lines = [
    { values: chart.median, colour: "--peers", dash: [5, 4], width: 1.5 },
    { values: chart.values, colour: suspect ? "--suspect" : "--text" },
  ];
  return (
    <figure class="chart">
      <figcaption>
        <strong>{chart.title}</strong>
        <span class={suspect ? "key suspect" : "key"}>
          {chart.subject}: <output aria-live="off">{quantity(chart.values[axis.cursor], chart.unit)}</output>
        </span>
        {chart.median.length > 0 && (
          <span class="key peers">
            median of {count(chart.peers, "peer")}: <output aria-live="off">{quantity(chart.median[axis.cursor], chart.unit)}</output>
          </span>
        )}
      </figcaption>
      <Plot axis={axis} lines={lines} band={[chart.low, chart.high]} unit={chart.unit} label={`${chart.title} of ${chart.subject} over time`} />
      <code class="source">{chart.source}</code>
    </figure>
  );
}
