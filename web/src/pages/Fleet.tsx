import type { JSX } from "preact";
import type { Fleet } from "../api/views";
import { Badge } from "../app/Badge";
import { useDocument } from "../app/requests";
import { useTitle } from "../app/Shell";
import { Loaded } from "../app/Status";
import { Table } from "../app/Table";
import { PartLink } from "../components/PartLink";
import { count, moment, quantity, whole } from "../format";
import { Hosts } from "./fleet/Hosts";
import { IncidentTable } from "./Incidents";

function Tile({ title, value, note, tone = "" }: { title: string; value: string; note: string; tone?: string }): JSX.Element {
  return (
    <li class={tone}>
      {title}
      <strong>{value}</strong>
      <small>{note}</small>
    </li>
  );
}

function Tiles({ fleet: { coverage, idle, incidents, jobs, hosts } }: { fleet: Fleet }): JSX.Element {
  const causes = incidents.filter((incident) => incident.role === "root_cause").length;
  const blind = coverage.expected - coverage.covered;
  const gpus = hosts.reduce((sum, host) => sum + host.gpus.length, 0);
  const cost = idle.cost_per_hour === null ? "set prices in the configuration to see the cost" : `${idle.cost_per_hour.toFixed(2)} an hour at your prices`;
  return (
    <ul class="tiles">
      <Tile title="Open incidents" value={whole(causes)} note={`and ${count(incidents.length - causes, "warning")}`} tone={causes > 0 ? "fault" : ""} />
      <Tile
        title="Coverage"
        value={`${whole(coverage.covered)} of ${count(coverage.expected, "host")}`}
        note={blind > 0 ? `no GPU telemetry from ${count(blind, "host")}` : "GPU telemetry from every known host"}
        tone={blind > 0 ? "blind" : ""}
      />
      <Tile title="Running jobs" value={whole(jobs.length)} note={`on a fleet of ${count(gpus, "GPU")}`} />
      <Tile title="Idle GPUs" value={whole(idle.gpus)} note={`${quantity(idle.watts, "W")}; ${cost}`} />
    </ul>
  );
}

function Jobs({ jobs }: { jobs: Fleet["jobs"] }): JSX.Element {
  return (
    <Table
      label="Running jobs"
      empty="No job is known to be running."
      first={10}
      rows={[...jobs].sort((a, b) => (b.incident ?? 0) - (a.incident ?? 0) || b.hosts - a.hosts)}
      columns={[
        { title: "Job", cell: (job) => <PartLink part={job.part} /> },
        { title: "CI run", cell: (job) => job.ci_run },
        { title: "Started", cell: (job) => moment(job.start) },
        { title: "Hosts", numeric: true, cell: (job) => whole(job.hosts) },
        {
          title: "Incident",
          cell: ({ incident }) =>
            incident === null ? (
              <span class="faint">none open</span>
            ) : (
              <a href={`incidents/${incident}`}>
                <Badge state="fault">incident {incident}</Badge>
              </a>
            ),
        },
      ]}
    />
  );
}

const UNFED = (
  <p class="notice">
    No GPU telemetry has arrived, so nothing is being watched. Run <code>walkdown agent</code> on each host, or point Prometheus's remote write at <code>/api/v1/write</code>. You
    can also <a href="explain">explain files</a>.
  </p>
);

export function FleetPage(): JSX.Element {
  const answer = useDocument<Fleet>("api/v1/fleet", 2);
  useTitle("Fleet");
  return (
    <>
      <h1>Fleet {answer.data && <small>at {moment(answer.data.now)}</small>}</h1>
      <Loaded answer={answer}>
        {(fleet) => (
          <>
            {fleet.hosts.length === 0 ? UNFED : <Tiles fleet={fleet} />}
            <h2>Open incidents</h2>
            <IncidentTable
              first={10}
              incidents={[...fleet.incidents].sort((a, b) => a.role.localeCompare(b.role) || b.id - a.id)}
              empty={fleet.coverage.covered < fleet.coverage.expected ? "No incident is open, but hosts with no GPU telemetry cannot be judged." : "No incident is open."}
            />
            <h2>Running jobs</h2>
            <Jobs jobs={fleet.jobs} />
            {fleet.hosts.length > 0 && <Hosts hosts={fleet.hosts} />}
          </>
        )}
      </Loaded>
    </>
  );
}
