import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Link, Topology } from "../api/views";
import { Badge } from "../app/Badge";
import { Choice } from "../app/Choice";
import { useDocument } from "../app/requests";
import { useTitle } from "../app/Shell";
import { Loaded } from "../app/Status";
import { Table, type Column } from "../app/Table";
import { parameter, partUrl, url, useParameter } from "../app/urls";
import { PartLink, PartUrls } from "../components/PartLink";
import { count, kindOf, moment, nameOf, quantity, whole } from "../format";
import { IncidentTable } from "./Incidents";
import { Fabric, Nvlinks } from "./topology/Drawings";
import { accusation, shader } from "./topology/shading";

const SLIDER_STEPS = 120;
// An arrow key that is held asks only for where it stops.
const SETTLE_MS = 250;
const SPANS: [string, string][] = [
  ["", "hour"],
  ["24", "day"],
  ["168", "week"],
];

function TimeSlider({ now, at, onChange }: { now: string; at: string; onChange: (at: string) => void }): JSX.Element {
  const [hours, setHours] = useParameter("hours");
  const [held, hold] = useState<number>();
  const settling = useRef<number>();
  const stepMs = ((Number(hours) || 1) * 3600_000) / SLIDER_STEPS;
  const timeAt = (position: number): string => (position < 0 ? `${new Date(Date.parse(now) + position * stepMs).toISOString().slice(0, 19)}Z` : "");
  const move = (position: number): void => {
    hold(position);
    clearTimeout(settling.current);
    settling.current = setTimeout(() => {
      onChange(timeAt(position));
      hold(undefined);
    }, SETTLE_MS);
  };
  const shown = held === undefined ? at : timeAt(held);
  const reads = shown ? moment(shown) : `now, ${moment(now)}`;
  const position = held ?? (at ? Math.round((Date.parse(at) - Date.parse(now)) / stepMs) : 0);
  return (
    <div class="scrubber">
      <Choice label="The last" value={hours} options={SPANS} onChange={setHours} />
      <input type="range" aria-label="Time" aria-valuetext={reads} min={-SLIDER_STEPS} max={0} value={position} onInput={(event) => move(event.currentTarget.valueAsNumber)} />
      <time>{reads}</time>
    </div>
  );
}

function Cabling({ cabling }: { cabling: Topology["cabling"] }): JSX.Element {
  const unverified = cabling.unverified > 0 ? ` ${whole(cabling.unverified)} could not be checked, since neither end reports its neighbours.` : "";
  return (
    <>
      <h2>Against the cabling plan</h2>
      <Table
        label="Differences from the cabling plan"
        rows={cabling.differences}
        empty={cabling.planned === 0 ? "The server has no cabling plan. Post one to /api/v1/files." : `${whole(cabling.as_planned)} of ${count(cabling.planned, "planned cable")} are as planned.${unverified}`}
        columns={[
          { title: "Difference", cell: ({ state }) => <Badge state="warning">{state}</Badge> },
          { title: "Found", cell: ({ found }) => (found ? <PartLink part={found} /> : "nothing") },
          { title: "Planned", cell: ({ planned }) => (planned ? nameOf(planned) : "nothing") },
          { title: "Source", cell: ({ source }) => <code>{source}</code> },
        ]}
      />
    </>
  );
}

function stateOf({ up, basis, incident }: Link, { incidents }: Topology): JSX.Element | string {
  if (incident !== null) {
    const { state, name } = accusation(incidents, incident);
    return (
      <a href={`incidents/${incident}`}>
        <Badge state={state}>{up === false ? `down, ${name}` : name}</Badge>
      </a>
    );
  }
  if (up === false) return <Badge state="fault">down</Badge>;
  return `${up ? "up" : "unknown"}${basis === "observed" ? "" : ", only planned"}`;
}

const linkColumns = (topology: Topology): Column<Link>[] => [
  { title: "Link", cell: (link) => <PartLink part={link.part} /> },
  { title: "State", cell: (link) => stateOf(link, topology) },
  { title: "Load", numeric: true, cell: (link) => quantity(link.bytes_per_second, "B/s") },
  { title: "Errors and discards", numeric: true, cell: (link) => quantity(link.errors_per_second, "/s") },
  ...(topology.job_runs ? [{ title: "Carries the job", cell: (link: Link) => link.job }] : []),
];

function View({ topology, byErrors, device, onSelect }: { topology: Topology; byErrors: boolean; device: string; onSelect: (device: string) => void }): JSX.Element {
  if (topology.devices.length === 0) return <p class="empty">The server knows of no host or switch at that time.</p>;
  const shadeOf = shader(topology.links, byErrors, topology.incidents);
  const unplanned = new Set(topology.cabling.differences.map((difference) => difference.found));
  const gravity = ({ incident }: Link): number => (incident === null ? 0 : 1 + Number(accusation(topology.incidents, incident).state === "fault"));
  const links = topology.links
    .filter((link) => !device || link.devices.includes(device))
    .map((link) => ({ link, weight: shadeOf(link).weight, urgent: 2 * gravity(link) + Number(link.up === false || unplanned.has(link.part)), onPath: Number(link.job === "yes") }))
    .sort((a, b) => b.urgent - a.urgent || b.onPath - a.onPath || b.weight - a.weight)
    .map(({ link }) => link);
  return (
    <div class={byErrors ? "" : "by-load"}>
      {topology.incidents.length > 0 && <IncidentTable incidents={topology.incidents} first={3} empty="" />}
      <Fabric topology={topology} links={links} shadeOf={shadeOf} selected={device} onSelect={onSelect} />
      <p class="faint">
        A thicker line has more {byErrors ? "errors" : "load, beside the busiest link"}; a dotted one was not measured. Rates are means over two minutes.
        {topology.job_runs && " The job's paths are outlined, and links that cannot carry it are faded."}
      </p>
      <h2>NVLinks{topology.nvlinks_of && ` of ${nameOf(topology.nvlinks_of)}`}</h2>
      {topology.nvlinks.length > 0 ? (
        <Nvlinks topology={topology} byErrors={byErrors} />
      ) : (
        <p class="empty">{topology.nvlinks_of ? "No source names this host's GPUs." : "Choose a host to see its NVLinks."}</p>
      )}
      <Cabling cabling={topology.cabling} />
      <h2>Links{device && ` of ${nameOf(device)}`}</h2>
      <Table label="Links" first={10} rows={links} empty="No cable is known. Run lldpd beside the agent, or post a cabling plan." columns={linkColumns(topology)} />
    </div>
  );
}

export function TopologyPage(): JSX.Element {
  const [at, setAt] = useParameter("at");
  const [job, setJob] = useParameter("job");
  const [device, setDevice] = useParameter("device");
  const [colour, setColour] = useParameter("colour");
  const answer = useDocument<Topology>(url("api/v1/topology", { at, job, host: kindOf(device) === "host" ? device : "" }), at ? 0 : 10);
  const devices = answer.data?.devices.map(({ part }) => [part, nameOf(part)] as const) ?? [];
  // A job or an incident is carried on for as long as it fits the time that is shown.
  const context = {
    incident: answer.data?.incidents.find(({ id }) => String(id) === parameter("incident"))?.id,
    job: answer.data?.job_runs ? job : "",
    to: at && answer.data?.at,
  };
  const accused = new Set([...(answer.data?.links ?? []), ...(answer.data?.nvlinks ?? [])].filter(({ incident }) => incident === context.incident).map(({ part }) => part));
  useTitle("Topology");
  return (
    <PartUrls.Provider value={(part) => partUrl(part, accused.has(part) ? { incident: context.incident } : { ...context, incident: null })}>
      <div class="controls heading">
        <h1>Topology</h1>
        <Choice label="Colour by" value={colour} options={[["", "load"], ["errors", "errors"]]} onChange={setColour} />
        <Choice label="Device" value={device} options={[["", "all"], ...devices]} onChange={setDevice} />
        <label>
          Paths of job <input size={10} defaultValue={job} onChange={(event) => setJob(event.currentTarget.value.trim())} />
        </label>
      </div>
      <Loaded answer={answer}>
        {(topology) => (
          <>
            <TimeSlider now={topology.now} at={at && (answer.loading && !Number.isNaN(Date.parse(at)) ? at : topology.at)} onChange={setAt} />
            {job && !topology.job_runs && !answer.loading && <p class="notice">Job {job} did not run at that time.</p>}
            <View topology={topology} byErrors={colour === "errors"} device={device} onSelect={setDevice} />
          </>
        )}
      </Loaded>
    </PartUrls.Provider>
  );
}
