// The shapes of walkdown's JSON, as docs/commands.md describes them.

export interface Citation {
  layer: string;
  text: string;
  source: string;
}

export interface Hop {
  part: string;
  basis: "observed" | "declared" | "inferred";
}

export interface Finding {
  role: "root_cause" | "warning";
  cause: string;
  part: string;
  headline: string;
  suspect_end: string | null;
  owner: string;
  confidence: string;
  onset: string | null;
  chain: Hop[];
  evidence: Citation[];
  victims: string[];
  confirm: string;
  action: string;
}

export interface Change {
  kind: string;
  what: string;
  before: string;
  after: string;
}

export interface Verdict {
  verdict: "healthy" | "fault" | "inconclusive";
  window: { from: string | null; to: string | null };
  summary: string;
  symptoms: Citation[];
  findings: Finding[];
  drain: string[];
  blind: string[];
  ruled_out: { cause: string; why: string }[];
  not_checked: { cause: string; needs: string }[];
  changes: Change[] | null;
  notes: string[];
  unread: { path: string; problems: { line: number | null; message: string }[] }[];
}

/** One value for each time of the report, or null where nothing was measured. */
export type Trace = (number | null)[];

export interface ChartData {
  group: "job" | "gpu" | "host" | "nic" | "switch";
  title: string;
  unit: string;
  subject: string;
  source: string;
  values: Trace;
  peers: number;
  median: Trace;
  low: Trace;
  high: Trace;
}

export interface Report {
  verdict: Verdict;
  /** Unix seconds. */
  times: number[];
  charts: ChartData[];
}
