// What the server keeps as it came: logs, spans, flows and uploads.
import type { Static } from "@sinclair/typebox";
import { Fields, Flag, Integer, List, Literal, Optional, orNull, PartId, Real, text, Texts, Time } from "./fields";
import { Source } from "./verdict";

const provenance = { host: orNull(text()), job: orNull(text()), ci_run: orNull(text()) };

export const Logs = Fields({
  schema: Literal("walkdown.logs/1"),
  lines: List(Fields({ path: text(), line: Integer(), time: Time, text: text(), ...provenance })),
});

export const Span = Fields({
  trace: text(),
  span: text(),
  parent: orNull(text()),
  name: text(),
  start: Time,
  seconds: Real(),
  failed: Flag(),
  attributes: Texts,
  ...provenance,
});
export const Traces = Fields({ schema: Literal("walkdown.traces/1"), spans: List(Span) });

export const FlowEnd = Fields({ address: orNull(text()), host: orNull(PartId), nic: orNull(PartId), job: orNull(PartId), ranks: List(PartId) });
const packet = {
  source: FlowEnd,
  destination: FlowEnd,
  destination_port: orNull(Integer()),
  queue_pair: orNull(Integer()),
  dscp: Integer(),
  device: text(),
};
const Flow = Fields({
  ...packet,
  port: orNull(text()),
  bytes_per_second: Real(),
  vlan: orNull(Integer()),
  vxlan: orNull(Integer()),
  opcode: orNull(Integer()),
  samples: Integer(),
  ecn_marked: Integer(),
  cnps: Integer(),
});
const Drop = Fields({ ...packet, reason: text(), code: Integer(), packets: Integer() });
export const Flows = Fields({
  schema: Literal("walkdown.flows/1"),
  seconds: List(Fields({ time: Time, flows: List(Flow), drops: List(Drop) })),
});

export const Files = Fields({ schema: Literal("walkdown.files/1"), sources: List(Source) });
export const Upload = Fields({ schema: Literal("walkdown.upload/1"), id: text(), jobs: List(text()), explain: text(), sources: List(Source) });
const said = { title: orNull(text()), host: orNull(text()), timezone: orNull(text()), job: orNull(text()) };
const StoredUpload = Fields({ id: text(), name: text(), group: orNull(text()), ...said, received: Time, bytes: Integer(), jobs: List(text()) });
export const Uploads = Fields({ schema: Literal("walkdown.uploads/1"), uploads: List(StoredUpload) });
export const Amendment = Fields({ title: Optional(text()), host: Optional(text()), timezone: Optional(text()), job: Optional(text()) });

export type FlowEnd = Static<typeof FlowEnd>;
export type Logs = Static<typeof Logs>;
export type Span = Static<typeof Span>;
export type StoredUpload = Static<typeof StoredUpload>;
export type Traces = Static<typeof Traces>;
export type Upload = Static<typeof Upload>;
export type Uploads = Static<typeof Uploads>;
