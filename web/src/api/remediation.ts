// Remediation: its status, plans, ledger and report.
import { Type, type Static } from "@sinclair/typebox";
import { Fields, Flag, Integer, List, Literal, oneOf, Optional, orNull, Real, text, Time } from "./fields";

export const Stage = oneOf("dry-run", "cordon", "drain", "repair");
const Counts = Type.Record(Type.String(), Integer());
const Funnel = Fields({ detected: Integer(), published: Integer(), received: Integer(), processed: Integer(), cordoned: Integer(), drained: Integer(), remediated: Integer(), returned: Integer() });
const Mttr = Type.Record(Type.String(), Real(), { description: "By fault class" });

const Plan = Fields({
  id: Integer(),
  dry_run: Flag(),
  host: orNull(text()),
  node: orNull(text("As the scheduler names it")),
  reached: text("A step of the funnel"),
  phase: oneOf("planned", "cordoning", "draining", "deciding", "acting", "recovering", "settling", "escalated", "returning", "ended"),
  since: Time,
  why: orNull(text("Why it waits, or why it ended")),
  needs_approval: orNull(oneOf("cordon", "evict", "repair")),
  outcome: orNull(text()),
  opened: Time,
  cordoned: orNull(Time),
  ended: orNull(Time),
  actions: List(oneOf("collect", "reset", "reboot", "ticket", "load_test")),
  evidence: orNull(text("A folder on the server")),
  faults: List(Fields({ source: text(), incident: orNull(Integer()), cause: text(), class: text(), part: text(), summary: text(), onset: Time, detected: Time })),
});

export const Remediation = Fields({
  schema: Literal("walkdown.remediation/1"),
  stage: Stage,
  armed_by: orNull(text()),
  armed_at: orNull(Time),
  scheduler: orNull(oneOf("kubernetes", "slurm", "both")),
  paused: orNull(text("Why")),
  coverage: Fields({ expected: Integer(), covered: Integer(), threshold: Real() }),
  breaker: Fields({
    tripped: orNull(Time),
    why: orNull(text()),
    cannot_reset: orNull(text("Why a reset would not hold")),
    trips: Integer(),
    limits: orNull(Fields({ out_of_service: Integer(), cap: Integer(), taken_lately: Integer(), rate_limit: Integer(), utilisation: Real() })),
  }),
  funnel: Funnel,
  mttr_seconds: Mttr,
  plans: List(Plan),
  abandoned: List(Plan, { description: "Those that expired or were cancelled while their fault stands" }),
});

export const Plans = Fields({ schema: Literal("walkdown.remediation-plans/1"), plans: List(Plan) });

export const Ledger = Fields({
  schema: Literal("walkdown.remediation-history/1"),
  entries: List(Fields({ time: Time, plan: orNull(Integer()), dry_run: Flag(), host: orNull(text()), what: text(), why: text(), owner: orNull(text()), credential: orNull(text()) })),
});

export const RemediationReport = Fields({
  schema: Literal("walkdown.remediation-report/1"),
  dry_run: Flag(),
  from: Time,
  funnel: Funnel,
  peak_out_of_service: Integer(),
  breaker_trips: Integer(),
  mttr_seconds: Mttr,
  outcomes: Counts,
  actions: Counts,
  plans: List(Plan),
});

export const Order = Fields({ owner: text(), comment: Optional(text()), stage: Optional(Stage), deed: Optional(text("For approve: the needs_approval that is meant")) });

export type Stage = Static<typeof Stage>;
export type Plan = Static<typeof Plan>;
export type Remediation = Static<typeof Remediation>;
export type Ledger = Static<typeof Ledger>;
export type RemediationReport = Static<typeof RemediationReport>;
