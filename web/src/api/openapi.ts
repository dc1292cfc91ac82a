// What /api/v1/openapi.json serves.
import type { TSchema } from "@sinclair/typebox";
import { about, Fields, Flag, List, Optional, PartId, text, Time } from "./fields";
import { History, Precision } from "./history";
import { Amendment, Files, Flows, Logs, Traces, Upload, Uploads } from "./records";
import { Ledger, Order, Plans, Remediation, RemediationReport } from "./remediation";
import { Profiles, RunDetail, Runs, RunStored, Stacks, WantedProfiles } from "./runs";
import { Incident, IncidentDetail, Incidents, Report, Verdict } from "./verdict";
import { Fleet, Job, Live, Part, Search, Storage, Topology } from "./views";

const lapse = { for: Optional(text("A duration such as 2h. 0s takes it back")), until: Optional(text("A time, in place of `for`")) };
const who = { owner: text("Who gives the order"), comment: Optional(text()) };

const schemas = {
  ...{ Files, Fleet, Flows, IncidentDetail, Incidents, Job, Live, Logs, Part, Report, Search, Storage, Topology, Traces, Upload, Uploads },
  ...{ Profiles, RunDetail, Runs, RunStored, Stacks, WantedProfiles },
  ...{ Amendment, Precision },
  ...{ Ledger, Plans, Remediation, RemediationReport },
  Verdict: about("What `explain --json` and `check --json` print", Verdict),
  History: about("What `history --json` prints", History),
  Incident: about("An incident, as the routes and a webhook give it", Incident),
  Claim: about("The body of an order on an incident", Fields({ ...who, ...lapse, actual_cause: Optional(text("A cause, none or other")), actual_part: Optional(PartId) })),
  Order: about("The body of an order to remediation", Order),
  Maintenance: about("The body that announces maintenance", Fields({ hosts: text("A host list such as node[01-04]"), leaving: Optional(Flag({ description: "The hosts leave the fleet for good" })), ...who, ...lapse })),
  Planned: Fields({ hosts: List(PartId), until: Time, leaving: Flag() }),
  Receipt: Fields({ schema: text("walkdown.receipt/1"), detail: Flag() }),
  Error: Fields({ error: text("The place and the cause"), message: text("The same") }),
} satisfies Record<string, TSchema>;

const PARAMETERS = {
  id: "The id of the incident, upload, run or profile",
  job: "A job's id",
  attempt: "Which attempt of that job, from 1. By default, the last",
  host: "A host's name",
  gpu: "A GPU's UUID, or HOST/INDEX",
  port: "SWITCH:PORT",
  incident: "An incident's id: what its last diagnosis read",
  verdict: "The number of one of that incident's verdicts. By default, the last",
  upload: "An upload's id",
  from: "The start of a time: RFC 3339, Unix seconds, or now-2h",
  to: "The end of that time",
  at: "A time. By default, now",
  part: "A part's id. For incidents it also matches what is inside the part, and a link matches its ends",
  q: "A job, CI run, host, pod, UUID, address or port, or a piece of one",
  format: "The form of the answer, as the summary lists them, with the default first",
  file: "run.json, output.log, metrics.csv, traces.otlp, profile.folded, profile.pb.gz or profile.raw",
  test: "A test's name",
  run: "A run's id",
  ci_job: "A CI job's id",
  commit: "The start of a commit",
  seconds: "How far back, up to 300",
  limit: "The most to return",
  before: "List only incidents older than this id: the `next` of the last page",
  state: "open, resolved or all (the default)",
  role: "root_cause (the default), warning or all",
  cause: "A cause, such as link.errors",
  owner: "Who acts on the cause, such as hardware",
  by: "What the text groups the attempts by: cause, owner, user, account, partition or host",
  user: "A job's user",
  account: "A job's account or namespace",
  partition: "A job's partition",
  checkpoint_interval: "The assumed time between checkpoints, for jobs whose logs show none. By default, 1h",
  checkpoint_time: "How long a checkpoint takes to write. By default, 5m",
  plan: "A plan's id",
  mode: "dry-run (the default) or armed",
  order: "arm, reset-breaker, or plans/ID/ and then approve, retry, return or cancel",
  ci_run: "A CI run's id",
  path: "A log's path",
  trace: "A trace's id",
  name: "The file's name",
  title: "What to call it",
  group: "The uploads of one group are read together, and one that cannot be read is then listed in the verdict",
  timezone: "For times in the files that name no zone",
};
type Parameter = keyof typeof PARAMETERS;
const REQUIRED: Parameter[] = ["id", "file", "order", "q"];
const QUESTION: Parameter[] = ["job", "host", "gpu", "port", "incident", "verdict", "upload", "from", "to"];
const RECORDS: Parameter[] = ["job", "ci_run", "host", "from", "to", "limit"];

/** A schema's name, or a media type. */
type Content = keyof typeof schemas | `${string}/${string}`;

interface Operation {
  token: "read" | "ingest" | "ingest or host" | "host" | "admin" | null;
  summary: string;
  parameters?: Parameter[];
  /** Beside those that every route requires. */
  required?: Parameter;
  takes?: Content[];
  status?: number;
  gives?: Content[];
  /** It may answer 204 instead. */
  empty?: true;
}

const PROTOBUF = "application/x-protobuf";
const BYTES = "application/octet-stream";
const read = (summary: string, gives: Content, parameters: Parameter[] = []): Operation => ({ token: "read", summary, parameters, gives: [gives] });
const otlp = (signal: string): Operation => ({ token: "ingest or host", summary: `OTLP ${signal}`, takes: [PROTOBUF, "application/json"], gives: [PROTOBUF, "application/json"] });
const act = (summary: string): Operation => ({ token: "admin", summary, parameters: ["id"], takes: ["Claim"], gives: ["Incident"] });

const ROUTES: Record<string, Partial<Record<"get" | "post" | "delete", Operation>>> = {
  "/healthz": { get: { token: null, summary: "Whether it takes writes. It answers 503 while it does not", gives: ["text/plain"] } },
  "/metrics": { get: read("Its own metrics, in Prometheus's text format", "text/plain") },
  "/api/v1/openapi.json": { get: { token: null, summary: "This description", gives: ["application/json"] } },
  "/api/v1/fleet": { get: read("Hosts, GPUs, running jobs and open incidents", "Fleet") },
  "/api/v1/live": { get: read("GPU utilisation, top flows and drops, for each second", "Live", ["seconds"]) },
  "/api/v1/search": { get: read("Find a part", "Search", ["q"]) },
  "/api/v1/explain": { get: { token: "read", summary: "Diagnose a job, a part or an upload, as json, text or answer (its first lines)", parameters: [...QUESTION, "attempt", "format"], gives: ["Verdict", "text/plain"] } },
  "/api/v1/report": {
    get: {
      token: "read",
      summary: "A verdict with its charts, as json, html, ticket, bundle or case",
      parameters: [...QUESTION, "attempt", "format"],
      gives: ["Report", "text/html", "text/markdown", "application/gzip"],
    },
  },
  "/api/v1/job": { get: read("A job's pace, and the lateness of its ranks", "Job", ["job", "incident", "upload", "from", "to"]) },
  "/api/v1/part": { get: { ...read("A part's identity, chain, optics, events and signals", "Part", ["part", "job", "incident", "upload", "from", "to"]), required: "part" } },
  "/api/v1/topology": { get: read("The fabric at one time, with a job's paths and a host's NVLinks", "Topology", ["at", "job", "host"]) },
  "/api/v1/storage": { get: read("Latency percentiles by device and by job", "Storage", ["job", "host", "from", "to"]) },
  "/api/v1/logs": { get: read("The newest log lines", "Logs", [...RECORDS, "path"]) },
  "/api/v1/traces": { get: read("Spans", "Traces", [...RECORDS, "trace"]) },
  "/api/v1/flows": { get: read("Each second's top flows and drops", "Flows", ["seconds"]) },
  "/api/v1/incidents": { get: read("Incidents, the newest first", "Incidents", ["state", "role", "job", "host", "part", "cause", "owner", "from", "to", "limit", "before"]) },
  "/api/v1/incidents/{id}": { get: { token: "read", summary: "An incident with its verdict, as json, text or answer (its first lines)", parameters: ["id", "format"], gives: ["IncidentDetail", "text/plain"] } },
  "/api/v1/incidents/{id}/acknowledge": { post: act("Acknowledge an incident") },
  "/api/v1/incidents/{id}/silence": { post: act("Silence an incident's alert") },
  "/api/v1/incidents/{id}/resolve": { post: act("Resolve an incident") },
  "/api/v1/incidents/{id}/reopen": { post: act("Take back a person's resolve") },
  "/api/v1/incidents/{id}/feedback": { post: act("Record an incident's true cause and part, also after it is resolved") },
  "/api/v1/precision": { get: read("How often each cause was right, by that feedback", "Precision") },
  "/api/v1/history": {
    get: {
      token: "read",
      summary: "The jobs of the last 28 days, as json, page (json with only the last 500 troubled jobs), text, csv or html",
      parameters: ["from", "to", "by", "user", "account", "partition", "host", "cause", "checkpoint_interval", "checkpoint_time", "format"],
      gives: ["History", "text/plain", "text/csv", "text/html"],
    },
  },
  "/api/v1/maintenance": { post: { token: "admin", summary: "Announce that hosts will be away", takes: ["Maintenance"], gives: ["Planned"] } },
  "/api/v1/evidence": {
    get: read("The uploads", "Uploads"),
    post: { token: "ingest", summary: "Store a file or an archive apart from the fleet", parameters: ["name", "group", "title", "host", "timezone", "job"], takes: [BYTES], status: 201, gives: ["Upload"] },
  },
  "/api/v1/evidence/{id}": {
    post: { token: "ingest", summary: "Name an upload and the rest of its group, or give their host, zone or job", parameters: ["id"], takes: ["Amendment"], status: 204 },
    delete: { token: "admin", summary: "Remove an upload", parameters: ["id"], status: 204 },
  },
  "/api/v1/files": { post: { token: "ingest or host", summary: "Add a file to the fleet's data", parameters: ["name", "host", "job", "ci_run"], takes: [BYTES], gives: ["Files"] } },
  "/api/v1/observations": {
    get: read("What a diagnosis reads, as an observation stream", BYTES, QUESTION),
    post: { token: "host", summary: "A batch of the agent's observation stream. It answers 204, or 200 to ask for every sample", takes: [BYTES], gives: ["Receipt"], empty: true },
  },
  "/api/v1/runs": {
    get: { token: "read", summary: "Test runs, the newest first, with flaky GPUs and SLOs, as json or text", parameters: ["test", "ci_job", "commit", "limit", "format"], gives: ["Runs", "text/plain"] },
    post: { token: "ingest", summary: "Store a run, as `walkdown run` packs it", takes: [BYTES], status: 201, gives: ["RunStored"] },
  },
  "/api/v1/runs/{id}": { get: read("A run against its history, with its profile, metrics, spans and log", "RunDetail", ["id"]) },
  "/api/v1/runs/{id}/{file}": { get: read("One of a run's files", BYTES, ["id", "file"]) },
  "/api/v1/runs/{id}/accept": { post: { token: "admin", summary: "Make a run's figures the baseline of the runs after it", parameters: ["id"], gives: ["RunStored"] } },
  "/api/v1/run-manifests": { get: read("The manifests that a comparison of this test, or of this run, needs", "application/json-seq", ["test", "run"]) },
  "/api/v1/wanted-profiles": { get: { token: "ingest or host", summary: "The jobs that this host's agent should profile", parameters: ["host"], gives: ["WantedProfiles"] } },
  "/api/v1/profiles": {
    get: read("The profiles of jobs, the newest first", "Profiles", ["job", "ci_run"]),
    post: { token: "ingest or host", summary: "Store a job's profile", parameters: ["job", "ci_run", "host"], takes: [BYTES], status: 204 },
  },
  "/api/v1/profiles/{id}": { get: { token: "read", summary: "A profile, as raw, json or pprof", parameters: ["id", "format"], gives: [BYTES, "Stacks"] } },
  "/api/v1/health-events": { post: { token: "ingest or host", summary: "Another monitor's events, as NVSentinel's HealthEvents", takes: ["application/json", PROTOBUF], status: 204 } },
  "/api/v1/remediation": { get: read("The stage, the breaker, the funnel and the open plans", "Remediation") },
  "/api/v1/remediation/plans": { get: read("The open plans, and those that ended last", "Plans", ["limit"]) },
  "/api/v1/remediation/history": { get: read("The ledger, the newest first", "Ledger", ["plan", "limit"]) },
  "/api/v1/remediation/report": { get: read("What was done, or would have been; by default in the last two weeks", "RemediationReport", ["mode", "from"]) },
  "/api/v1/remediation/{order}": { post: { token: "admin", summary: "A person's order", parameters: ["order"], takes: ["Order"], gives: ["Remediation"] } },
  "/api/v1/write": { post: { token: "ingest or host", summary: "Prometheus remote write 1.0", takes: [PROTOBUF], status: 204 } },
  "/v1/metrics": { post: otlp("metrics") },
  "/v1/logs": { post: otlp("logs") },
  "/v1/traces": { post: otlp("traces") },
};

function contentOf(kinds: Content[]): object {
  return Object.fromEntries(kinds.map((kind) => (kind in schemas ? ["application/json", { schema: { $ref: `#/components/schemas/${kind}` } }] : [kind, {}])));
}

function describe({ token, summary, parameters = [], required, takes, status = 200, gives, empty }: Operation): object {
  return {
    summary,
    description: token ? `Where the server has tokens, it needs one of kind ${token}.` : "It needs no token.",
    "x-token": token ?? "none",
    security: token ? [{ bearer: [] }, { basic: [] }] : [],
    parameters: parameters.map((name) => ({
      name,
      in: ["id", "file", "order"].includes(name) ? "path" : "query",
      required: REQUIRED.includes(name) || name === required,
      description: PARAMETERS[name],
      schema: { type: "string" },
    })),
    requestBody: takes && { required: true, content: contentOf(takes) },
    responses: {
      [status]: { description: "Done", content: gives && contentOf(gives) },
      ...(empty && { 204: { description: "Done, with nothing to say" } }),
      default: { description: "Refused or failed", content: contentOf(["Error"]) },
    },
  };
}

export const description = {
  openapi: "3.1.0",
  info: { title: "walkdown", version: "1", description: "Objects may gain members in later releases." },
  paths: Object.fromEntries(
    Object.entries(ROUTES).map(([path, methods]) => [path, Object.fromEntries(Object.entries(methods).map(([method, operation]) => [method, describe(operation)]))]),
  ),
  components: {
    schemas,
    securitySchemes: {
      bearer: { type: "http", scheme: "bearer" },
      basic: { type: "http", scheme: "basic", description: "The token is the password" },
    },
  },
};
