import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Comparison, RunDetail } from "../api/runs";
import { FileButtons } from "../app/Downloads";
import { useDocument } from "../app/requests";
import { Section } from "../app/Section";
import { useTitle } from "../app/Shell";
import { Loaded } from "../app/Status";
import { Table } from "../app/Table";
import { parameter, partUrl } from "../app/urls";
import { Facts, type Fact } from "../components/Facts";
import { PartLink } from "../components/PartLink";
import { ChartGrid } from "../components/Timeline";
import { moment, quantity, words } from "../format";
import { Waterfalls } from "./job/Records";
import { Commit, RunState } from "./Runs";
import { FlameGraph } from "./runs/FlameGraph";

// Each export's title, its name, and the file that it is made from.
const EXPORTS = [
  ["Log", "output.log", "output.log"],
  ["Metrics", "metrics.csv", "evidence"],
  ["Spans", "traces.otlp", "traces"],
  ["pprof", "profile.pb.gz", "profile.folded"],
  ["Folded stacks", "profile.folded", "profile.folded"],
  ["The profiler's file", "profile.raw", "profile.raw"],
] as const;

function Answer({ comparison }: { comparison: Comparison }): JSX.Element {
  const { verdict, summary, run, causes, span, functions, first_bad, last_good, failed_cases, notes } = comparison;
  const edge = (one: Comparison["first_bad"]): JSX.Element | null =>
    one && (
      <>
        {one.commit && <Commit of={one} />} <PartLink part={`run/${one.id}`}>run {one.id}</PartLink>
      </>
    );
  const facts: Fact[] = [
    ["Failed", failed_cases.join(", ")],
    ...causes.map(({ kind, cause, part, text }): Fact => [kind === "doubt" ? "Maybe" : "Cause", `${cause} at ${part}: ${text}`]),
    ["Span", span && `${span.name} took ${quantity(span.seconds, "s")} outside its children, usually ${quantity(span.usual_seconds, "s")}`],
    ...functions.map(({ name, samples, usual_samples }): Fact => ["Function", `${name} has ${samples} samples, against ${usual_samples} in a good run`]),
    ["First bad", edge(first_bad)],
    ["Last good", edge(last_good)],
    ["Ran on", [run.host, ...run.gpus].join(", ")],
    ...notes.map((note): Fact => ["Note", note]),
  ];
  const bad = verdict === "code" || run.state !== "passed";
  return (
    <div class={`answer ${bad ? "fault" : verdict === "same" ? "healthy" : ""}`}>
      <p class="outcome">{words(verdict)}</p>
      <h1>{summary}</h1>
      <Facts facts={facts} />
    </div>
  );
}

/** One bar for each run, the oldest first, since runs come at no steady pace. */
function History({ history: { figure, unit, points } }: { history: RunDetail["history"] }): JSX.Element {
  const largest = Math.max(...points.map((point) => point.value), Number.MIN_VALUE);
  return (
    <>
      <h2>
        History of {figure} <small>on like hardware, up to this run; the tallest is {quantity(largest, unit)}</small>
      </h2>
      <div class="bars">
        {[...points].reverse().map(({ id, state, anomalous, value }) => {
          const told = `${id}: ${quantity(value, unit)}, ${anomalous ? "slow" : state}`;
          const [tone, sign] = state === "passed" ? (anomalous ? ["warning", "▲"] : ["", ""]) : ["fault", "✕"];
          return (
            <a key={id} href={partUrl(`run/${id}`)} title={told} aria-label={told} class={tone}>
              {sign}
              <i style={{ height: `${(80 * value) / largest}%` }} />
            </a>
          );
        })}
      </div>
    </>
  );
}

function changeOf(worseBy: number): string {
  // Less would read as 0.0%.
  const least = 0.0005;
  return Math.abs(worseBy) < least ? "none" : `${quantity(Math.abs(worseBy), "ratio")} ${worseBy > 0 ? "worse" : "better"}`;
}

function LogEnd({ lines }: { lines: string[] }): JSX.Element {
  const box = useRef<HTMLPreElement>(null);
  useLayoutEffect(() => box.current?.scrollTo(0, box.current.scrollHeight), []);
  return (
    <pre ref={box} class="log" tabIndex={0}>
      {lines.join("\n")}
    </pre>
  );
}

function Detail({ detail }: { detail: RunDetail }): JSX.Element {
  const { comparison, files, profile, good_profile, spans, log } = detail;
  const { run } = comparison;
  const exports = EXPORTS.filter(([, , source]) => files.includes(source));
  return (
    <>
      <div class="controls heading">
        <strong>
          <PartLink part={`test/${run.test}`} />
        </strong>
        <RunState run={run} />
        <span>{moment(run.start)}</span>
        {run.commit && <Commit of={run} />}
        {run.ci_job_id && <PartLink part={`ci_job/${run.ci_job_id}`}>CI job {run.ci_job_id}</PartLink>}
        {run.ci_url && <a href={run.ci_url}>in the CI system</a>}
        <FileButtons files={exports.map(([title, name]) => ({ title, path: `api/v1/runs/${run.id}/${name}`, name: `${run.test}-${run.id}-${name}` }))} />
      </div>
      <Answer comparison={comparison} />
      <History history={detail.history} />
      <Table
        label="Figures"
        rows={comparison.figures}
        first={10}
        empty="No figure was judged."
        columns={[
          { title: "Figure", cell: ({ name, regressed }) => `${regressed ? "▲ " : ""}${name}` },
          { title: "This run", numeric: true, cell: ({ value, unit }) => quantity(value, unit) },
          { title: "Usual", numeric: true, cell: ({ usual, unit }) => quantity(usual, unit) },
          { title: "Change", numeric: true, cell: ({ worse_by }) => changeOf(worse_by) },
          { title: "Counts from", numeric: true, cell: ({ noticeable_from }) => quantity(noticeable_from, "ratio") },
        ]}
      />
      <Section id="profile" title="Profile">
        {files.includes("profile.folded") ? <FlameGraph profile={profile} good={good_profile} /> : <p class="empty">This run has no profile. A profile is kept for each failed or slow run, and for one good run in ten.</p>}
      </Section>
      <Section id="metrics" title="Metrics">
        <ChartGrid charts={detail.charts} times={detail.times} />
      </Section>
      <div class="halves">
        <Section id="log" title="The end of its log">
          {log.length === 0 ? <p class="empty">This run has no log.</p> : <LogEnd lines={log} />}
        </Section>
        <Section id="traces" title="Traces">
          <Waterfalls spans={spans} empty="No span of this run is stored." />
        </Section>
      </div>
    </>
  );
}

export function RunPage(): JSX.Element {
  const id = parameter("id");
  useTitle(`Run ${id}`);
  return <Loaded answer={useDocument<RunDetail>(`api/v1/runs/${encodeURIComponent(id)}`)}>{(detail) => <Detail detail={detail} />}</Loaded>;
}
