// Verdicts, their charts and their incidents.
import type { Static } from "@sinclair/typebox";
import { about, Basis, Fields, Flag, Integer, List, Literal, oneOf, Optional, orNull, PartId, Real, text, Time, Times, Trace, Window } from "./fields";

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
  role: about("A warning is something real that is not the reason", Role),
  why: Optional(text("Why it has that role")),
  grounds: about("Each test of the finding that could be made", Optional(List(Fields({ aspect: oneOf("time", "mechanism", "size", "place", "course", "rivals"), holds: Flag(), text: text() })))),
  accounts_for: about("The most of the slowdown that it can explain, as a fraction of a step", Optional(orNull(Real()))),
  cause: text("One of the causes that `walkdown reference` lists"),
  part: about("The id of the smallest part that the evidence supports", PartId),
  headline: text("That part and its fault, in words"),
  quote: Optional(orNull(text("The error's own words"))),
  suspect_end: about("The NIC or port whose optic transmits weakly, and should be swapped first", orNull(text())),
  owner: text("Who acts on the cause"),
  confidence: about("How sure the finding is", oneOf("possible", "likely", "confirmed")),
  onset: about("When it began, on the corrected clock. Null when that predates the evidence or has no date", orNull(Time)),
  ended: about("When its signs stopped, if the work has gone on since", orNull(Time)),
  chain: about("The parts from the rank down to the part at fault", List(Hop)),
  evidence: about("What supports it. A path is relative to the folder or archive that was given", List(Citation)),
  victims: about("The job's hosts that hold no root cause", List(PartId)),
  rerun: about("What running the job again unchanged would do: `helps`, `helps_elsewhere`, `fails_again` or `may_help`", Optional(text())),
  confirm: text("The cheapest test that would prove it wrong"),
  action: text("What to do"),
});

export const Verdict = Fields({
  schema: Literal("walkdown.verdict/1"),
  verdict: about("The answer as a word", oneOf("healthy", "fault", "inconclusive")),
  job: about("The job's id. Null when no job shows", orNull(PartId)),
  window: about("The time that was judged. Its ends are null when nothing is dated", Window),
  summary: text("The answer as a sentence"),
  next_step: about("For an inconclusive verdict, what is missing and the command that would get it", Optional(orNull(Fields({ missing: text(), command: text() })))),
  errors: about("The errors with which the job ended, at most four of each role. Each stands for `count` errors that differ only in their numbers", List(JobError)),
  attempt: about("The number of the attempt that is judged", Integer()),
  attempt_span: about("Its time, if there are other attempts", Window),
  other_attempts: about("How each other attempt ended", List(Attempt)),
  symptoms: about("What was measured of the job itself", List(Citation)),
  pace: about("The slowdown, as fractions of a step. Null when no pace was measured", Optional(orNull(Fields({ slowdown: Real(), unexplained: Real(), smallest_detectable: orNull(Real()) })))),
  findings: about("Root causes, and then warnings", List(Finding)),
  drain: about("The names of the hosts to take out of service. A victim is never among them", List(text())),
  blind: about("The hosts of the job, or of the fleet, that have no GPU telemetry", List(PartId)),
  ruled_out: about("The causes that the evidence excludes", List(Fields({ cause: text(), why: text() }))),
  not_checked: about("The causes that could not be checked", List(Fields({ cause: text(), needs: text() }))),
  changes: about("What differs from the baseline. Null without one", orNull(List(Change))),
  notes: about("Assumptions about hosts, years, zones and jobs", List(text())),
  rules: List(Fields({ name: text(), where: text() }), { description: "The site's rules that bore on it" }),
  unread: about("Files and queries that were not read in full", List(Source)),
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
