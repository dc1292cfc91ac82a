import type { JSX } from "preact";
import type { Run, Runs, Slo } from "../api/runs";
import { Badge } from "../app/Badge";
import { Choice } from "../app/Choice";
import { useDocument } from "../app/requests";
import { useTitle } from "../app/Shell";
import { Loaded } from "../app/Status";
import { Table } from "../app/Table";
import { parameter, url, useParameter } from "../app/urls";
import { PartLink } from "../components/PartLink";
import { count, moment, quantity, whole } from "../format";
import { LogLines, TraceList } from "./job/Records";
import { JobProfiles } from "./runs/Profiles";

const MOST_RUNS = 300;

export function RunState({ run }: { run: Pick<Run, "state" | "anomalous" | "accepted"> }): JSX.Element {
  if (run.state !== "passed") return <Badge state={run.state === "failed" ? "fault" : "blind"}>{run.state}</Badge>;
  if (run.accepted) return <Badge state="ok">accepted</Badge>;
  return run.anomalous ? <Badge state="warning">slow</Badge> : <Badge state="ok">passed</Badge>;
}

export function Commit({ of: { commit, commit_url } }: { of: Pick<Run, "commit" | "commit_url"> }): JSX.Element | null {
  const short = <code>{commit?.slice(0, 12)}</code>;
  return commit_url ? <a href={commit_url}>{short}</a> : short;
}

function Objective({ slo: { objective, state, budget, measured, unmeasured, offending, offenders } }: { slo: Slo }): JSX.Element {
  const tone = ({ met: "ok", missed: "fault", unknown: "blind" } as const)[state];
  return (
    <li class={tone}>
      <Badge state={tone}>{state}</Badge>
      <p>{objective}.</p>
      <small>
        {whole(offending)} of {count(measured, "measured run")} missed this objective, and the budget is {quantity(budget * measured, "")}.{unmeasured > 0 && ` ${whole(unmeasured)} more did not measure it.`}
      </small>
      {offenders.length > 0 && (
        <details>
          <summary>Offending runs</summary>
          {offenders.map(({ id, test, detail }) => (
            <div key={id}>
              <PartLink part={`run/${id}`} /> {test}: {detail}
            </div>
          ))}
        </details>
      )}
    </li>
  );
}

function RunTable({ runs }: { runs: Run[] }): JSX.Element {
  return (
    <Table
      label="Runs"
      rows={runs}
      first={30}
      empty="No run is recorded. Wrap a test in walkdown run --server, with this server's address."
      columns={[
        { title: "Run", cell: (run) => <PartLink part={`run/${run.id}`}>{moment(run.start)}</PartLink> },
        { title: "Test", cell: (run) => <PartLink part={`test/${run.test}`} /> },
        { title: "State", cell: (run) => <RunState run={run} /> },
        { title: "Time", numeric: true, cell: (run) => quantity(run.seconds, "s") },
        { title: "Commit", cell: (run) => run.commit && <Commit of={run} /> },
        { title: "Branch", cell: (run) => run.branch },
        { title: "CI job", cell: (run) => run.ci_job_id && <PartLink part={`ci_job/${run.ci_job_id}`} /> },
        { title: "Host", cell: (run) => run.host },
      ]}
    />
  );
}

function OfTheFleet({ runs: { slos, flaky_gpus } }: { runs: Runs }): JSX.Element {
  return (
    <>
      <h2>SLOs, over all tests</h2>
      <ul class="tiles">
        {slos.map((slo) => (
          <Objective key={slo.name} slo={slo} />
        ))}
      </ul>
      <h2>Flaky GPUs</h2>
      <Table
        label="Flaky GPUs"
        rows={flaky_gpus}
        empty="No GPU has more failed runs than chance explains."
        columns={[
          { title: "GPU", cell: (gpu) => <code>{gpu.uuid}</code> },
          { title: "Last in", cell: (gpu) => gpu.host },
          { title: "Failed or hung there", numeric: true, cell: (gpu) => `${gpu.failures} of ${gpu.runs}` },
          { title: "Elsewhere", numeric: true, cell: (gpu) => `${gpu.other_failures} of ${gpu.other_runs}` },
        ]}
      />
    </>
  );
}

export function RunsPage(): JSX.Element {
  const [test, setTest] = useParameter("test");
  const ci_job = parameter("ci_job");
  const answer = useDocument<Runs>(url("api/v1/runs", { test, ci_job, limit: MOST_RUNS }), 15);
  const title = ci_job ? `CI job ${ci_job}` : "Runs";
  useTitle(title);
  return (
    <>
      <div class="controls heading">
        <h1>{title}</h1>
        <Choice label="Test" value={test} options={[["", "all"], ...(answer.data?.tests ?? []).map((name) => [name, name] as const)]} onChange={setTest} />
      </div>
      <Loaded answer={answer}>
        {(runs) => (
          <>
            {!ci_job && <OfTheFleet runs={runs} />}
            <h2>
              History <small>each run has its comparison, metrics, spans, log and profile</small>
            </h2>
            <RunTable runs={runs.runs} />
            {ci_job && (
              <>
                <div class="halves">
                  <LogLines of={{ ci_run: ci_job }} />
                  <TraceList of={{ ci_run: ci_job }} />
                </div>
                <JobProfiles of={{ ci_run: ci_job }} />
              </>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}
