// Verdicts, their charts and their incidents.
import type { Static } from "@sinclair/typebox";
import { Basis, Fields, Flag, Integer, List, Literal, oneOf, Optional, orNull, PartId, Real, text, Time, Times, Trace, Window } from "./fields";

const Role = oneOf("root_cause", "warning");

export const Citation = Fields({ layer: text(), text: text(), source: text("PATH[:LINE], or a query") });
export const Hop = Fields({ part: PartId, basis: Basis });
export const Source = Fields({
  path: text(),
  formats: List(text()),
  status: text(),
  problems: List(Fields({ line: orNull(Integer()), message: text() })),
});
const Change = Fields({ kind: text(), what: text(), before: text(), after: text(), source: text() });

const JobError = Fields({ role: oneOf("origin", "other", "echo", "clean_up"), text: text(), part: PartId, time: orNull(Time), source: text(), count: Integer() });
const Attempt = Fields({ attempt: Integer(), cause: orNull(text()), quote: orNull(text()), source: orNull(text()), span: Window });

// A stored verdict may lack the optional fields.
const Finding = Fields({
  role: Role,
  why: Optional(text("Why it has that role")),
  grounds: Optional(List(Fields({ aspect: oneOf("time", "mechanism", "size", "place", "course", "rivals"), holds: Flag(), text: text() }))),
  accounts_for: Optional(orNull(Real())),
  cause: text(),
  part: PartId,
  headline: text(),
  quote: Optional(orNull(text("The error's own words"))),
  suspect_end: orNull(text("The NIC or port whose optic to swap first")),
  owner: text(),
  confidence: oneOf("possible", "likely", "confirmed"),
  onset: orNull(Time),
  ended: orNull(Time),
  chain: List(Hop),
  evidence: List(Citation),
  victims: List(PartId),
  rerun: Optional(text("What running the job again unchanged would do")),
  confirm: text(),
  action: text(),
});

export const Verdict = Fields({
  schema: Literal("walkdown.verdict/1"),
  verdict: oneOf("healthy", "fault", "inconclusive"),
  job: orNull(PartId),
  window: Window,
  summary: text(),
  next_step: Optional(orNull(Fields({ missing: text(), command: text() }))),
  errors: List(JobError, { description: "Those with which the job ended, by role" }),
  attempt: Integer(),
  attempt_span: Window,
  other_attempts: List(Attempt),
  symptoms: List(Citation),
  pace: Optional(orNull(Fields({ slowdown: Real(), unexplained: Real(), smallest_detectable: orNull(Real()) }))),
  findings: List(Finding),
  drain: List(text("A host's name")),
  blind: List(PartId),
  ruled_out: List(Fields({ cause: text(), why: text() })),
  not_checked: List(Fields({ cause: text(), needs: text() })),
  changes: orNull(List(Change)),
  notes: List(text()),
  rules: List(Fields({ name: text(), where: text() }), { description: "The site's rules that bore on it" }),
  unread: List(Source),
  tests: List(Fields({ name: text(), status: text(), hosts: text(), text: text() }), { description: "How each test of `check` went" }),
});

export const ChartData = Fields({
  group: oneOf("job", "gpu", "host", "nic", "switch"),
  title: text(),
  unit: text(),
  subject: text(),
  source: text(),
  values: Trace,
  peers: Integer(),
  median: Trace,
  low: Trace,
  high: Trace,
});

export const Report = Fields({ schema: Literal("walkdown.report/1"), verdict: Verdict, times: Times, charts: List(ChartData) });

const Claim = orNull(Fields({ owner: text(), comment: text(), until: Time }));

export const Incident = Fields({
  id: Integer(),
  state: oneOf("open", "resolved"),
  role: Role,
  cause: text(),
  part: PartId,
  aliases: List(PartId),
  host: orNull(PartId),
  job: orNull(PartId),
  jobs: List(PartId),
  ci_run: orNull(text()),
  summary: text(),
  confidence: text(),
  owner: text(),
  action: text(),
  drain: List(text("A host's name")),
  victims: List(PartId),
  onset: orNull(Time),
  opened: Time,
  updated: Time,
  resolved: orNull(Time),
  resolved_by_hand: Flag(),
  acknowledged: Claim,
  silenced: Claim,
  feedback: orNull(
    Fields({ actual_cause: text(), actual_part: orNull(PartId), mark: oneOf("right", "wrong_part", "wrong_cause"), owner: text(), comment: text(), time: Time }),
  ),
  repeats: List(Integer(), { description: "For the warning that a part has failed again: the ids of its incidents, the oldest first" }),
  revision: Integer(),
  history: List(Fields({ time: Time, what: text() })),
  url: text(),
  profiles: orNull(text("The URL of its job's profiles")),
});

const Revision = Fields({ number: Integer(), time: Time, why: text(), summary: text(), report: text("The URL of that verdict") });

export const IncidentDetail = Fields({ schema: Literal("walkdown.incident/1"), ...Incident.properties, verdict: Verdict, verdicts: List(Revision) });
export const Incidents = Fields({
  schema: Literal("walkdown.incidents/1"),
  incidents: List(Incident),
  next: orNull(Integer({ description: "Give it as `before` for the next page" })),
});

export type Attempt = Static<typeof Attempt>;
export type Change = Static<typeof Change>;
export type ChartData = Static<typeof ChartData>;
export type Citation = Static<typeof Citation>;
export type Finding = Static<typeof Finding>;
export type Hop = Static<typeof Hop>;
export type Incident = Static<typeof Incident>;
export type IncidentDetail = Static<typeof IncidentDetail>;
export type Incidents = Static<typeof Incidents>;
export type JobError = Static<typeof JobError>;
export type Report = Static<typeof Report>;
export type Trace = Static<typeof Trace>;
export type Verdict = Static<typeof Verdict>;
