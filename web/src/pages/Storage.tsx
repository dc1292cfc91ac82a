import type { JSX } from "preact";
import type { Latency, Storage } from "../api/views";
import { Choice } from "../app/Choice";
import { ContextNote } from "../app/ContextNote";
import { linesOf, MOST_LINES, Swatch } from "../app/lines";
import { useDocument } from "../app/requests";
import { useTitle } from "../app/Shell";
import { Loaded } from "../app/Status";
import { Table, type Column } from "../app/Table";
import { parameter, parameters, partUrl, url, useParameter } from "../app/urls";
import { PartLink, PartUrls } from "../components/PartLink";
import { Plot, Scrubber, type Axis } from "../components/Plot";
import { useAxis } from "../components/Timeline";
import { count, moment, quantity, whole } from "../format";

const RANGES: [string, string][] = [
  ["", "15 minutes"],
  ["now-1h", "hour"],
  ["now-6h", "6 hours"],
  ["now-24h", "day"],
];

const seconds = (value: number | null | undefined): string => (typeof value === "number" ? quantity(value, "s") : "–");

function Latencies({ kind, rows, axis, empty }: { kind: "device" | "job"; rows: Latency[]; axis: Axis; empty: string }): JSX.Element {
  const drawn = rows.filter((row) => row.p99 !== null).slice(0, MOST_LINES);
  const columns: Column<Latency>[] = [
    { title: "Line", cell: (row) => drawn.includes(row) && <Swatch position={drawn.indexOf(row)} /> },
    { title: kind === "job" ? "Job" : "Device", cell: (row) => <PartLink part={row.part} /> },
    { title: "Operation", cell: (row) => row.operation },
    { title: "Requests", numeric: true, cell: (row) => whole(row.requests) },
    ...(["mean", "p50", "p90", "p99"] as const)
      .filter((figure) => figure !== "mean" || kind === "device")
      .map((figure) => ({ title: figure, numeric: true, cell: (row: Latency) => seconds(row[figure]) })),
    { title: "p99 at the cursor", numeric: true, cell: (row) => seconds(row.p99_over_time[axis.cursor]) },
  ];
  return (
    <section>
      <h2>
        By {kind} <small>the slowest first{drawn.length > 0 && "; the lines are p99"}</small>
      </h2>
      {drawn.length > 0 && <Plot axis={axis} lines={linesOf(drawn.map((row) => row.p99_over_time))} unit="s" label={`p99 latency by ${kind} over time`} />}
      <Table label={`Latency by ${kind}`} rows={rows} columns={columns} empty={empty} />
    </section>
  );
}

function Tables({ storage: { times, devices, jobs, hosts, hosts_read, window } }: { storage: Storage }): JSX.Element {
  const axis = useAxis(times, times.length - 1);
  const isPresent = !parameter("job") && !parameter("from") && !parameter("to");
  return (
    <PartUrls.Provider value={(part) => partUrl(part, isPresent ? {} : { ...window, job: parameter("job") })}>
      <p class="faint">
        From {window.from && moment(window.from)} to {window.to && moment(window.to)}
        {parameter("job") && `, on the hosts of job ${parameter("job")} while it ran`}.
      </p>
      {hosts_read < hosts && (
        <p class="notice">
          Only {hosts_read} of {count(hosts, "host")} were read, the flagged ones first. Name a job or a host to see the others.
        </p>
      )}
      {devices.some((row) => row.p99 !== null) && <Scrubber axis={axis} />}
      <Latencies kind="device" rows={devices} axis={axis} empty="No disk or mount reported a request in this time." />
      <Latencies kind="job" rows={jobs} axis={axis} empty="No job's requests were timed." />
      <p class="faint">Percentiles and jobs need the agent's eBPF histograms, whose buckets double in width. Without them, a device has only its mean.</p>
    </PartUrls.Provider>
  );
}

export function StoragePage(): JSX.Element {
  const [from, setFrom] = useParameter("from");
  const answer = useDocument<Storage>(url("api/v1/storage", { from, ...parameters("job", "host", "to") }), 15);
  useTitle("Storage");
  return (
    <>
      <form class="controls heading" action="storage">
        <h1>Storage</h1>
        {parameter("to") ? <input type="hidden" name="from" value={from} /> : <Choice label="The last" name="from" value={from} options={RANGES} onChange={setFrom} />}
        {parameter("to") && <input type="hidden" name="to" value={parameter("to")} />}
        <label>
          Job <input name="job" size={10} defaultValue={parameter("job")} />
        </label>
        <label>
          Host <input name="host" size={10} defaultValue={parameter("host")} />
        </label>
        <button>Filter</button>
        <ContextNote context={parameters("to")} now={url("storage", parameters("host"))} />
      </form>
      <Loaded answer={answer}>{(storage) => <Tables storage={storage} />}</Loaded>
    </>
  );
}
