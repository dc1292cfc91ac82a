import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { History } from "../../api/history";
import { Choice } from "../../app/Choice";
import { Table } from "../../app/Table";
import { PartLink, PartLinks } from "../../components/PartLink";
import { count, figure, moment, whole } from "../../format";
import "./history.css";
import { HostMap, LossesPlot } from "./Plots";

interface Props {
  history: History;
}

const hours = (value: number | null): string => (value === null ? "–" : value < 10 ? figure(value, "") : whole(value));

function Lemons({ history: { offenders, undecided, exclude, repeats } }: Props): JSX.Element {
  return (
    <>
      <h2>Lemons</h2>
      <Table
        label="Lemons"
        rows={[...offenders, ...undecided]}
        empty="No host fails more jobs than chance explains. Finding one takes a few dozen attempts on each host."
        columns={[
          { title: "Part", cell: ({ part, hosts }) => (part ? <PartLink part={part}>{part}</PartLink> : <span class="prose">one of {hosts.join(", ")}</span>) },
          { title: "Evidence", cell: ({ evidence }) => <span class="prose">{evidence}</span> },
          { title: "Last failed jobs", cell: ({ examples }) => <PartLinks parts={examples.slice(-3)} /> },
        ]}
      />
      {exclude && (
        <p>
          Keep jobs off them with <code class="exclude">--exclude={exclude}</code>
        </p>
      )}
      {repeats.length > 0 && (
        <>
          <h2>Failed again after coming back</h2>
          <Table
            label="Repeats"
            rows={[...repeats].reverse()}
            empty=""
            first={5}
            columns={[
              { title: "Part", cell: ({ part }) => <PartLink part={part}>{part}</PartLink> },
              { title: "First", cell: ({ first }) => <PartLink part={first.job}>{`${first.cause} in ${first.job}`}</PartLink> },
              { title: "Back", cell: ({ returned }) => moment(returned) },
              { title: "Again", cell: ({ again }) => <PartLink part={again.job}>{`${again.cause} in ${again.job}`}</PartLink> },
            ]}
          />
        </>
      )}
    </>
  );
}

function Groups({ history: { groups } }: Props): JSX.Element {
  const [by, setBy] = useState<keyof History["groups"]>("cause");
  const titleOf = (name: string): string => (name === "owner" ? "team" : name);
  return (
    <>
      <h2>Attempts</h2>
      <Choice label="Group by" value={by} options={Object.keys(groups).map((name) => [name, titleOf(name)])} onChange={(name) => setBy(name as typeof by)} />
      <Table
        label="Groups"
        rows={groups[by]}
        empty="No attempt ran in this time."
        columns={[
          { title: titleOf(by), cell: ({ key, owner }) => (key ?? "(not given)") + (owner && owner !== "none" ? ` (team: ${owner})` : "") },
          { title: "Attempts", numeric: true, cell: ({ attempts }) => whole(attempts) },
          { title: "Failed", numeric: true, cell: ({ failed }) => whole(failed) },
          { title: "GPU-hours", numeric: true, cell: ({ gpu_hours }) => hours(gpu_hours.allocated) },
          { title: "Lost", numeric: true, cell: ({ gpu_hours }) => hours(gpu_hours.lost) },
          { title: "Of that, estimated", numeric: true, cell: ({ gpu_hours }) => hours(gpu_hours.estimated) },
        ]}
      />
    </>
  );
}

function Errors({ history: { errors } }: Props): JSX.Element {
  return (
    <>
      <h2>Errors</h2>
      <Table
        label="Errors"
        rows={errors}
        empty="No log shows an error."
        first={10}
        columns={[
          { title: "Attempts", numeric: true, cell: ({ attempts }) => whole(attempts) },
          { title: "Cause", cell: ({ cause }) => <code>{cause ?? "unexplained"}</code> },
          { title: "Error", cell: ({ error }) => <span class="prose">{error}</span> },
          { title: "Same on retry", numeric: true, cell: ({ same_on_retry }) => whole(same_on_retry) },
          { title: "Last jobs", cell: ({ examples }) => <PartLinks parts={[...new Set(examples)].slice(-3)} /> },
        ]}
      />
    </>
  );
}

function Sizes({ history: { sizes, assumed } }: Props): JSX.Element {
  return (
    <>
      <h2>Mean time to a fault of the cluster, in hours</h2>
      <Table
        label="Sizes"
        rows={sizes}
        empty="No source says where a job ran."
        columns={[
          { title: "Hosts", cell: ({ fewest_hosts, most_hosts }) => (fewest_hosts === most_hosts ? most_hosts : `${fewest_hosts}–${most_hosts}`) },
          { title: "Attempts", numeric: true, cell: ({ attempts }) => whole(attempts) },
          { title: "Faults", numeric: true, cell: ({ interruptions }) => whole(interruptions) },
          { title: "Measured", numeric: true, cell: (size) => hours(size.measured_mttf_hours) },
          { title: "Expected", numeric: true, cell: (size) => hours(size.expected_mttf_hours) },
          { title: "Checkpoint every", numeric: true, cell: (size) => hours(size.checkpoint_interval_hours) },
        ]}
      />
      <p class="faint">
        Unexplained failures are not counted. The last two columns come from the whole fleet's rate, and a checkpoint that takes {whole(assumed.checkpoint_time_seconds)} s.
      </p>
    </>
  );
}

function Jobs({ history: { jobs } }: Props): JSX.Element {
  return (
    <>
      <h2>The last jobs with trouble</h2>
      <Table
        label="Jobs"
        rows={jobs}
        empty="No job is known to have had trouble in this time."
        columns={[
          { title: "Job", cell: ({ job }) => <PartLink part={job} /> },
          { title: "User", cell: ({ user }) => user },
          { title: "Ended", cell: ({ end }) => end && moment(end) },
          { title: "State", cell: ({ state, attempt }) => `${state ?? ""}${attempt > 1 ? ` (attempt ${attempt})` : ""}` },
          { title: "Cause", cell: ({ cause, earlier_attempts }) => <code>{cause ?? earlier_attempts.find((one) => one.cause)?.cause?.concat(", earlier")}</code> },
          { title: "Part", cell: ({ part, job }) => part !== job && part },
          { title: "Error", cell: ({ error, problem, same_as_before }) => <span class="prose">{[error, problem, same_as_before && "(as on its last try)"].filter(Boolean).join(" ")}</span> },
        ]}
      />
    </>
  );
}

export function HistoryView({ history }: Props): JSX.Element {
  const { summary, gpu_hours, timeline, offenders, assumed, counts, notes, unread } = history;
  const { hang, slowdown, start_up, since_checkpoint } = gpu_hours.measured;
  const measured = Object.entries({ "in hangs": hang, "to slowdowns": slowdown, "in start-up": start_up, "of work since the last checkpoint": since_checkpoint }).filter(([, lost]) => lost > 0);
  if (counts.attempts === 0) return <h1>{summary}</h1>;
  return (
    <>
      <h1>{summary}</h1>
      <Groups history={history} />
      <Lemons history={history} />
      <h2>GPU-hours lost</h2>
      <p>
        Measured in logs and metrics: {measured.map(([what, lost]) => `${hours(lost)} ${what}`).join(", ") || "nothing"}. Estimated: {hours(gpu_hours.estimated)} where no log shows a checkpoint, from one every {whole(assumed.checkpoint_interval_seconds / 60)} minutes.
        {counts.without_gpu_count > 0 && ` This leaves out ${count(counts.without_gpu_count, "attempt")} with no count of GPUs.`}
      </p>
      {timeline && <LossesPlot timeline={timeline} />}
      <Errors history={history} />
      <h2>Failed attempts by host</h2>
      {timeline ? <HostMap timeline={timeline} lemons={offenders.flatMap(({ hosts }) => hosts)} /> : <p class="empty">No source says when a job ran.</p>}
      <Sizes history={history} />
      <Jobs history={history} />
      {[...notes, ...unread.slice(0, 20).map(({ path, problems }) => `${path} was not read in full. ${problems[0]?.message ?? ""}`)].map((note, i) => (
        <p key={i} class="faint">
          {note}
        </p>
      ))}
    </>
  );
}
