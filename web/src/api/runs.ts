// Test runs and profiles.
import { Type, type Static } from "@sinclair/typebox";
import { Fields, Flag, Integer, List, Literal, oneOf, orNull, PartId, Real, text, Texts, Time, Times } from "./fields";
import { Span } from "./records";
import { ChartData } from "./verdict";

const State = oneOf("unfinished", "passed", "failed");
const brief = { id: text(), commit: orNull(text()), commit_url: orNull(text()) };

const Run = Fields({
  ...brief,
  test: text(),
  state: State,
  ending: orNull(text()),
  anomalous: Flag(),
  accepted: Flag(),
  start: Time,
  seconds: Real(),
  host: text(),
  gpus: List(text("A UUID")),
  branch: orNull(text()),
  ci_job_id: orNull(text()),
  ci_url: orNull(text()),
  test_run_id: orNull(text()),
  trace_id: text(),
  links: Texts,
});

const FlakyGpu = Fields({ uuid: text(), host: text(), runs: Integer(), failures: Integer(), other_runs: Integer(), other_failures: Integer() });

const Slo = Fields({
  name: text(),
  objective: text(),
  state: oneOf("met", "missed", "unknown"),
  budget: Real({ description: "The share of runs that may offend" }),
  measured: Integer(),
  unmeasured: Integer(),
  offending: Integer(),
  offenders: List(Fields({ id: text(), test: text(), detail: text() })),
});

export const Runs = Fields({ schema: Literal("walkdown.runs/1"), tests: List(text()), runs: List(Run), flaky_gpus: List(FlakyGpu), slos: List(Slo) });

const Figure = Fields({
  name: text(),
  unit: text(),
  value: Real(),
  usual: Real(),
  worse: Real({ description: "As a share of the usual cost, so 1 for half the throughput" }),
  noticeable: Real(),
  worse_by: Real({ description: "As a share of the usual figure, so 0.5 for half the throughput" }),
  noticeable_from: Real(),
  regressed: Flag(),
});

const Comparison = Fields({
  schema: Literal("walkdown.compare/1"),
  verdict: oneOf("same", "code", "machine", "environment", "not_comparable", "inconclusive"),
  summary: text(),
  rerun: Flag(),
  run: Run,
  failed_cases: List(text()),
  baseline_runs: Integer(),
  figures: List(Figure),
  causes: List(Fields({ kind: oneOf("machine", "environment", "doubt"), cause: text(), part: PartId, text: text() })),
  span: orNull(Fields({ name: text(), seconds: Real(), usual_seconds: Real() })),
  functions: List(Fields({ name: text(), samples: Integer(), usual_samples: Integer() })),
  first_bad: orNull(Fields(brief)),
  last_good: orNull(Fields(brief)),
  good_profile: orNull(Fields(brief)),
  flaky_gpus: List(FlakyGpu),
  notes: List(text()),
});

export const Stacks = Type.Record(Type.String(), Integer(), { description: "Samples by stack: its frames from the outermost, with semicolons between them" });

export const RunDetail = Fields({
  schema: Literal("walkdown.run-detail/1"),
  comparison: Comparison,
  history: Fields({ figure: text(), unit: text(), points: List(Fields({ id: text(), state: State, anomalous: Flag(), value: Real() })) }),
  profile: Stacks,
  good_profile: Stacks,
  files: List(text()),
  spans: List(Span),
  log: List(text(), { description: "Its last lines" }),
  times: Times,
  charts: List(ChartData),
});

export const RunStored = Fields({ schema: Literal("walkdown.run-stored/1"), id: text(), url: text() });
export const WantedProfiles = Fields({ schema: Literal("walkdown.wanted-profiles/1"), jobs: List(text()) });
export const Profiles = Fields({
  schema: Literal("walkdown.profiles/1"),
  profiles: List(Fields({ id: text(), job: text(), ci_run: orNull(text()), host: text(), time: Time, folded: Flag() })),
});

export type Comparison = Static<typeof Comparison>;
export type Profiles = Static<typeof Profiles>;
export type Run = Static<typeof Run>;
export type RunDetail = Static<typeof RunDetail>;
export type Runs = Static<typeof Runs>;
export type Slo = Static<typeof Slo>;
export type Stacks = Static<typeof Stacks>;
