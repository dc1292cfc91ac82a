import type { Static } from "@sinclair/typebox";
import { about, Fields, Flag, Integer, List, Literal, orNull, PartId, Real, text, Time, Window } from "./fields";
import { Verdict } from "./verdict";

const GpuHours = Fields({
  allocated: Real(),
  lost: Real(),
  measured: Fields({ hang: Real(), slowdown: Real(), start_up: Real(), since_checkpoint: Real() }),
  estimated: Real({ description: "The work since the last checkpoint, where no log shows one" }),
});

const Groups = List(Fields({ key: orNull(text()), owner: orNull(text("Of a cause")), attempts: Integer(), failed: Integer(), gpu_hours: GpuHours }));

const Offender = Fields({
  part: orNull(PartId),
  hosts: List(text("As the scheduler names it")),
  evidence: text(),
  since: orNull(Time),
  last: orNull(Time),
  recovered: Flag(),
  attempts: Integer(),
  failed: Integer(),
  expected: Real(),
  users: Integer(),
  log10_odds: Real(),
  lost_gpu_hours: Real(),
  examples: List(PartId),
});

const Fault = Fields({ job: PartId, cause: text(), time: orNull(Time) });

const Attempt = Fields({
  state: orNull(text()),
  start: orNull(Time),
  end: orNull(Time),
  cause: orNull(text()),
  part: orNull(PartId),
  owner: orNull(text()),
  confidence: orNull(text()),
  error: orNull(text()),
  source: orNull(text()),
  problem: orNull(text("Why its log was not read in full")),
  hosts: List(text()),
  attempt: Integer(),
  failed: Flag(),
  same_as_before: Flag({ description: "It failed as the try before it did" }),
  gpus: orNull(Integer()),
  gpu_hours: Real(),
  lost_gpu_hours: Real(),
});

const Timeline = Fields({
  from: Time,
  step_seconds: Real(),
  steps: Integer(),
  lost: List(Fields({ cause: text(), gpu_hours: List(Real()) })),
  hosts: List(Fields({ host: text(), attempts: List(Integer()), failed: List(Integer()) })),
});

export const History = Fields({
  schema: Literal("walkdown.history/1"),
  summary: text(),
  window: Window,
  counts: about("How many jobs and attempts were read", Fields({ jobs: Integer(), failed_jobs: Integer(), attempts: Integer(), failed_attempts: Integer(), without_gpu_count: Integer() })),
  gpu_hours: about("The GPU-hours that were allocated and lost", GpuHours),
  assumed: Fields({ checkpoint_interval_seconds: Real(), checkpoint_time_seconds: Real() }),
  offenders: about("The lemons", List(Offender)),
  exclude: about("The host list of the lemons that have not recovered", orNull(text())),
  undecided: List(Offender, { description: "One of the hosts of each is a lemon" }),
  repeats: about("Parts that came back from a repair and failed again", List(Fields({ part: PartId, first: Fault, returned: Time, again: Fault }))),
  ranking: List(Fields({ part: PartId, score: Real() }), { description: "The likeliest to fail next first" }),
  groups: about("The attempts and hours, grouped in each way", Fields({ cause: Groups, owner: Groups, user: Groups, account: Groups, partition: Groups, host: Groups })),
  errors: about("The errors. Those that differ only in numbers and folders are one", List(
    Fields({
      cause: orNull(text()),
      error: text(),
      source: text(),
      attempts: Integer(),
      jobs: Integer(),
      users: Integer(),
      same_on_retry: Integer(),
      lost_gpu_hours: Real(),
      examples: List(PartId),
    }),
  )),
  sizes: about("The mean time to failure, by job size", List(
    Fields({
      fewest_hosts: Integer(),
      most_hosts: Integer(),
      attempts: Integer(),
      hours: Real(),
      interruptions: Integer(),
      measured_mttf_hours: orNull(Real()),
      expected_mttf_hours: orNull(Real()),
      checkpoint_interval_hours: orNull(Real()),
    }),
  )),
  timeline: about("The data of the plots", orNull(Timeline)),
  notes: List(text()),
  unread: Verdict.properties.unread,
  jobs: about("Each job with its last attempt. What is unknown is null", List(
    Fields({
      job: PartId,
      name: orNull(text()),
      user: orNull(text()),
      account: orNull(text()),
      partition: orNull(text()),
      ...Attempt.properties,
      earlier_attempts: List(Attempt),
    }),
  )),
});

export const Precision = Fields({
  schema: Literal("walkdown.precision/1"),
  precision: List(
    Fields({
      cause: text(),
      confidence: text(),
      judged: Integer(),
      right: Integer(),
      wrong_part: Integer(),
      wrong_cause: Integer(),
      precision: Real(),
      at_least: Real({ description: "The lower bound of the precision, with 95% confidence" }),
    }),
  ),
});

export type History = Static<typeof History>;
export type HistoryTimeline = Static<typeof Timeline>;
export type Precision = Static<typeof Precision>;
