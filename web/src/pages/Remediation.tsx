import type { JSX } from "preact";
import type { Ledger, Plan, Remediation, RemediationReport } from "../api/remediation";
import { Badge } from "../app/Badge";
import { request, useDocument } from "../app/requests";
import { useTitle } from "../app/Shell";
import { Loaded, useTask } from "../app/Status";
import { Table } from "../app/Table";
import { parameter, url } from "../app/urls";
import { PartLink } from "../components/PartLink";
import { count, moment, whole } from "../format";
import { PrecisionTable } from "./incident/Feedback";

const OWNER = "walkdown.owner";
const STAGES = ["dry-run", "cordon", "drain", "repair"];

function State({ status: { stage, armed_by, armed_at, scheduler, paused, coverage, breaker } }: { status: Remediation }): JSX.Element {
  return (
    <ul class="tiles">
      <li>
        Stage <strong>{stage}</strong>
        <small>
          {stage === "dry-run" && "Nothing is changed. "}
          {armed_at && `Set by ${armed_by} at ${moment(armed_at)}. `}Scheduler: {scheduler ?? "none"}.
        </small>
      </li>
      <li class={breaker.tripped ? "fault" : "ok"}>
        Breaker <strong>{breaker.tripped ? "tripped" : "closed"}</strong>
        <small>
          {breaker.why ?? (breaker.limits && `${breaker.limits.out_of_service} of at most ${breaker.limits.cap} out of service; ${breaker.limits.taken_lately} of at most ${breaker.limits.rate_limit} taken out lately`)}
        </small>
      </li>
      <li class={paused ? "blind" : "ok"}>
        Coverage
        <strong>
          {whole(coverage.covered)} of {whole(coverage.expected)}
        </strong>
        <small>{paused ? `Paused: ${paused}` : "nodes in service have GPU telemetry"}</small>
      </li>
    </ul>
  );
}

function Fortnight({ dry }: { dry: boolean }): JSX.Element {
  const answer = useDocument<RemediationReport>(url("api/v1/remediation/report", { mode: dry ? "dry-run" : "armed" }), 15);
  return (
    <>
      <h2>
        {dry ? "What would have been done" : "What was done"} <small>in the last two weeks</small>
      </h2>
      <Loaded answer={answer}>
        {({ funnel, mttr_seconds, peak_out_of_service, breaker_trips }) => (
          <div class="halves">
            <ol class="funnel" aria-label="Funnel">
              {Object.entries(funnel).map(([step, faults]) => (
                <li key={step} class="span">
                  {step}
                  <span>{faults > 0 && <i style={{ width: `${(100 * faults) / funnel.detected}%` }} />}</span>
                  <span class="numeric">{count(faults, "fault")}</span>
                </li>
              ))}
            </ol>
            <div>
              <p>
                At most {count(peak_out_of_service, "node")} held at once, and {count(breaker_trips, "trip")} of the breaker.
              </p>
              <Table
                label="Mean time to repair"
                rows={Object.entries(mttr_seconds)}
                empty="No node has returned to service."
                columns={[
                  { title: "Fault class", cell: ([name]) => name },
                  { title: "Mean time to repair", numeric: true, cell: ([, seconds]) => (seconds < 7200 ? `${whole(seconds / 60)} min` : `${whole(seconds / 3600)} h`) },
                ]}
              />
            </div>
          </div>
        )}
      </Loaded>
    </>
  );
}

function Buttons({ plan: { id, dry_run, needs_approval, phase, cordoned } }: { plan: Plan }): JSX.Element | null {
  const verbs = [needs_approval && "approve", phase === "escalated" && "retry", cordoned && "return", "cancel"];
  if (dry_run) return null;
  return (
    <>
      {verbs.map(
        (verb) =>
          verb && (
            <button key={verb} value={`plans/${id}/${verb}`} aria-label={`${verb} plan ${id}`}>
              {verb}
            </button>
          ),
      )}
    </>
  );
}

function Plans({ status, onDone }: { status: Remediation; onDone: () => void }): JSX.Element {
  const { run, status: sending } = useTask();
  const submit = (event: JSX.TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const order = Object.fromEntries(new FormData(event.currentTarget));
    const path = `api/v1/remediation/${(event.submitter as HTMLButtonElement).value}`;
    localStorage.setItem(OWNER, String(order.owner));
    run("Sending", async () => {
      await request(path, JSON.stringify(order)).finally(onDone);
    });
  };
  return (
    <form onSubmit={submit}>
      {/* Enter in a field would press the first button. */}
      <button disabled hidden />
      <h2>Open plans</h2>
      <div class="controls">
        <label>
          Your name <input name="owner" required defaultValue={localStorage.getItem(OWNER) ?? ""} />
        </label>
        <label>
          Comment <input name="comment" />
        </label>
        <label>
          Stage{" "}
          <select name="stage">
            {STAGES.map((stage) => (
              <option key={stage}>{stage}</option>
            ))}
          </select>
        </label>
        <button value="arm">Arm</button>
        {status.breaker.tripped && <button value="reset-breaker">Reset the breaker</button>}
        {sending}
      </div>
      <Table
        label="Open plans"
        rows={status.plans}
        empty="No fault stands."
        columns={[
          { title: "Plan", cell: ({ id, dry_run }) => <a href={url("remediation", { plan: id })}>{dry_run ? `${id}, dry run` : id}</a> },
          { title: "Host", cell: ({ host }) => host && <PartLink part={`host/${host}`} /> },
          { title: "Faults", cell: ({ faults }) => faults.map(({ cause, incident }, i) => <div key={i}>{incident ? <a href={`incidents/${incident}`}>{cause}</a> : cause}</div>) },
          { title: "Reached", cell: (plan) => (plan.phase === "escalated" ? <Badge state="fault">escalated</Badge> : plan.reached) },
          { title: "Why it waits", cell: ({ why }) => <span class="prose">{why}</span> },
          { title: "Orders", cell: (plan) => <Buttons plan={plan} /> },
        ]}
      />
    </form>
  );
}

export function RemediationPage(): JSX.Element {
  const plan = parameter("plan");
  const status = useDocument<Remediation>("api/v1/remediation", 5);
  const ledger = useDocument<Ledger>(url("api/v1/remediation/history", { plan, limit: 300 }), 5);
  useTitle("Remediation");
  const history = (
    <>
      <h2>{plan ? `The ledger of plan ${plan}` : "Ledger"}</h2>
      <Loaded answer={ledger}>
        {({ entries }) => (
          <Table
            label="Ledger"
            rows={entries}
            empty="It is empty."
            columns={[
              { title: "Time", cell: ({ time }) => moment(time) },
              { title: "Plan", cell: (entry) => entry.plan && <a href={url("remediation", { plan: entry.plan })}>{entry.plan}</a> },
              { title: "Host", cell: ({ host }) => host },
              { title: "What", cell: ({ what, dry_run, owner, credential }) => `${what}${owner ? `, by ${owner}` : ""}${credential ? ` (${credential})` : ""}${dry_run ? " (dry run)" : ""}` },
              { title: "Why", cell: ({ why }) => <span class="prose">{why}</span> },
            ]}
          />
        )}
      </Loaded>
    </>
  );
  return (
    <>
      <h1>Remediation</h1>
      <Loaded answer={status}>
        {(data) => (
          <>
            <State status={data} />
            {!plan && <PrecisionTable />}
            {!plan && <Fortnight dry={data.stage === "dry-run"} />}
            <Plans status={plan ? { ...data, plans: data.plans.filter(({ id }) => String(id) === plan) } : data} onDone={() => [status, ledger].forEach(({ reload }) => reload())} />
          </>
        )}
      </Loaded>
      {history}
    </>
  );
}
