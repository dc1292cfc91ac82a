import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { FlowEnd } from "../api/records";
import type { Conversation, Live } from "../api/views";
import { linesOf, Swatch } from "../app/lines";
import { useDocument } from "../app/requests";
import { useTitle } from "../app/Shell";
import { Loaded } from "../app/Status";
import { Table, type Column } from "../app/Table";
import { PartLink, PartLinks } from "../components/PartLink";
import { Plot, Scrubber, type Axis } from "../components/Plot";
import { useAxis } from "../components/Timeline";
import { count, quantity, whole } from "../format";

function End({ end }: { end: FlowEnd }): JSX.Element {
  return (
    <>
      {end.address ?? "not IP"} {end.nic && <PartLink part={end.nic} />}
    </>
  );
}

const addressesOf = ({ source, destination, reason }: Conversation): string => `${reason} ${source.address} ${destination.address}`;

// In a fixed order, so that lines of about one size do not trade colours every second.
const ordered = (all: Conversation[]): Conversation[] => [...all].sort((a, b) => addressesOf(a).localeCompare(addressesOf(b)));

interface Conversations {
  title: string;
  rows: Conversation[];
  axis: Axis;
  unit: string;
  empty: string;
}

function Rates({ title, rows, axis, unit, empty }: Conversations): JSX.Element {
  return (
    <>
      <h2>
        {title} <small>{unit === "B/s" ? "bytes" : "packets"} a second</small>
      </h2>
      {rows.length > 0 ? <Plot axis={axis} lines={linesOf(rows.map((row) => row.rates))} unit={unit} label={`${title} over time`} /> : <p class="empty">{empty}</p>}
    </>
  );
}

function Legend({ title, rows, axis, unit, empty }: Conversations): JSX.Element | null {
  if (rows.length === 0) return null;
  const drops = rows.some((row) => row.reason !== null);
  const columns: Column<Conversation>[] = [
    { title: "Line", cell: (_, i) => <Swatch position={i} /> },
    ...(drops ? [{ title: "Reason", cell: (row: Conversation) => `${row.reason} at ${row.device}` }] : []),
    { title: "From", cell: (row) => <End end={row.source} /> },
    { title: "To", cell: (row) => <End end={row.destination} /> },
    { title: "Sender", cell: ({ source }) => <PartLinks parts={source.ranks.length > 0 || !source.job ? source.ranks : [source.job]} /> },
    { title: "At the cursor", numeric: true, cell: (row) => quantity(row.rates[axis.cursor], unit) },
    { title: "Mean", numeric: true, cell: (row) => quantity(row.mean, unit) },
  ];
  return (
    <section>
      <h2>{title} by address</h2>
      <Table label={title} rows={rows} columns={columns} empty={empty} />
    </section>
  );
}

function Plots({ live }: { live: Live }): JSX.Element {
  const last = live.times.length - 1;
  const axis = useAxis(live.times, last);
  if (last < 1) return <p class="empty">The server has only just started.</p>;
  const reporting = live.reporting[axis.cursor] ?? 0;
  const unsampled = "No sFlow or IPFIX has arrived, so this is unknown. Set sflow in the configuration, and point the switches at it.";
  const flows = { title: "Top flows", rows: ordered(live.flows), axis, unit: "B/s", empty: live.sampled ? "No packet was sampled in this time." : unsampled };
  const drops = { title: "Drops", rows: ordered(live.drops), axis, unit: "/s", empty: live.sampled ? "No switch reported a drop in this time." : unsampled };
  return (
    <>
      <Scrubber axis={axis} />
      <h2>
        GPU utilisation{" "}
        <small>
          {reporting === 0 ? "no GPU reports" : `mean ${quantity(live.utilisation[axis.cursor], "ratio")} of ${count(reporting, "GPU")}, ${whole(live.idle[axis.cursor] ?? 0)} idle`}
        </small>
      </h2>
      <Plot axis={axis} lines={[{ values: live.utilisation, colour: "--text" }]} unit="ratio" label="Mean GPU utilisation over time" />
      <Rates {...flows} />
      <Rates {...drops} />
      <Legend {...drops} />
      <Legend {...flows} />
    </>
  );
}

export function LivePage(): JSX.Element {
  const [paused, setPaused] = useState(false);
  const answer = useDocument<Live>("api/v1/live", paused ? 0 : 1);
  useTitle("Live");
  return (
    <>
      <div class="controls heading">
        <h1>Live</h1>
        <button aria-pressed={paused} onClick={() => setPaused(!paused)}>
          Pause
        </button>
      </div>
      <Loaded answer={answer}>{(live) => <Plots live={live} />}</Loaded>
    </>
  );
}
