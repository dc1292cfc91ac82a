// The documents that each fill one page.
import type { Static } from "@sinclair/typebox";
import { Basis, Fields, Flag, Integer, List, Literal, oneOf, Optional, orNull, PartId, Real, text, Texts, Time, Times, Trace, Window } from "./fields";
import { FlowEnd } from "./records";
import { ChartData, Citation, Hop, Incident } from "./verdict";

const Measured = orNull(Real());
const Health = oneOf("fault", "warning", "blind", "victim", "maintenance", "idle", "ok");
const standing = { part: PartId, state: Health, incident: orNull(Integer()) };

const FleetHost = Fields({
  ...standing,
  heard: orNull(Time),
  jobs: List(PartId),
  gpus: List(Fields({ ...standing, index: orNull(Integer()), utilisation: Measured, celsius: Measured })),
});

export const Fleet = Fields({
  schema: Literal("walkdown.fleet/1"),
  now: Time,
  coverage: Fields({ expected: Integer(), covered: Integer() }),
  idle: Fields({ gpus: Integer(), watts: Real(), cost_per_hour: Measured }),
  incidents: List(Incident),
  jobs: List(Fields({ part: PartId, ci_run: orNull(text()), start: Time, hosts: Integer(), incident: orNull(Integer()) })),
  hosts: List(FleetHost),
});

const Conversation = Fields({
  source: FlowEnd,
  destination: FlowEnd,
  reason: orNull(text()),
  device: orNull(text()),
  mean: Real({ description: "Bytes a second for a flow, and packets a second for drops" }),
  rates: Trace,
});

export const Live = Fields({
  schema: Literal("walkdown.live/1"),
  times: Times,
  utilisation: Trace,
  reporting: List(Integer()),
  idle: List(Integer()),
  sampled: Flag({ description: "Whether any sFlow or IPFIX has arrived" }),
  flows: List(Conversation),
  drops: List(Conversation),
});

export const Job = Fields({
  schema: Literal("walkdown.job/1"),
  part: PartId,
  state: orNull(text()),
  start: orNull(Time),
  end: orNull(Time),
  hosts: List(PartId),
  gpus: Integer(),
  lateness: Fields({ times: Times, ranks: Integer(), rows: List(Fields({ part: PartId, host: orNull(PartId), seconds: Trace })) }),
  times: Times,
  charts: List(ChartData),
});

const Power = Fields({ lanes_dbm: List(Real()), floor_dbm: Measured });
const Optic = Fields({ part: PartId, serial: orNull(text()), transmit: Power, receive: Power });

export const Part = Fields({
  schema: Literal("walkdown.part/1"),
  part: PartId,
  name: text(),
  identity: Fields({
    id: PartId,
    host: Optional(text()),
    switch: Optional(text()),
    pci: Optional(text()),
    pid: Optional(Integer()),
    model: Optional(text()),
    netdev: Optional(text()),
    addresses: Optional(List(text())),
    aliases: Optional(List(PartId)),
    properties: Optional(Texts),
  }),
  chain: List(Hop),
  ranks: List(Hop),
  jobs: List(Hop),
  evidence: List(Citation),
  children: List(PartId),
  optics: List(Optic),
  events: List(Fields({ time: orNull(Time), part: PartId, text: text(), source: text() }), { description: "The newest 100" }),
  window: Window,
  at: orNull(Time),
  times: Times,
  charts: List(ChartData),
});

const onPath = { part: PartId, job: oneOf("yes", "maybe", "no"), incident: orNull(Integer()) };
const carried = { bytes_per_second: Measured, errors_per_second: Measured };
const Link = Fields({ ...onPath, ...carried, devices: List(PartId), basis: Basis, up: orNull(Flag()) });

export const Topology = Fields({
  schema: Literal("walkdown.topology/1"),
  now: Time,
  at: Time,
  job_runs: Flag(),
  cabling: Fields({
    found: Integer(),
    planned: Integer(),
    as_planned: Integer(),
    unverified: Integer(),
    differences: List(Fields({ state: text(), found: orNull(PartId), planned: orNull(PartId), source: text() })),
  }),
  incidents: List(Incident, { description: "Those whose fault stood at that time" }),
  devices: List(Fields(onPath)),
  links: List(Link),
  nvlinks_of: orNull(PartId),
  nvlinks: List(Fields({ ...onPath, ...carried, index: orNull(Integer()), down: List(PartId) })),
});

const Latency = Fields(
  { part: PartId, operation: text(), requests: Real(), mean: Measured, p50: Measured, p90: Measured, p99: Measured, p99_over_time: Trace },
  { description: "In seconds" },
);

export const Storage = Fields({
  schema: Literal("walkdown.storage/1"),
  window: Window,
  hosts: Integer(),
  hosts_read: Integer(),
  times: Times,
  devices: List(Latency),
  jobs: List(Latency),
});

export const Search = Fields({
  schema: Literal("walkdown.search/1"),
  found: Integer(),
  results: List(Fields({ part: text("A part's id, or upload/ID, run/ID, test/NAME or ci_job/ID"), detail: text(), exact: Flag(), upload: orNull(text("The upload whose part it is")) })),
});

export type Conversation = Static<typeof Conversation>;
export type Fleet = Static<typeof Fleet>;
export type FleetHost = Static<typeof FleetHost>;
export type Health = Static<typeof Health>;
export type Job = Static<typeof Job>;
export type Latency = Static<typeof Latency>;
export type Link = Static<typeof Link>;
export type Live = Static<typeof Live>;
export type Optic = Static<typeof Optic>;
export type Part = Static<typeof Part>;
export type Search = Static<typeof Search>;
export type Storage = Static<typeof Storage>;
export type Topology = Static<typeof Topology>;
