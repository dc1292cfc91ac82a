import type { JSX } from "preact";
import type { Ledger, Remediation, RemediationReport } from "../api/remediation";
import { useDocument } from "../app/requests";
import { useTitle } from "../app/Shell";
import { Loaded } from "../app/Status";
import { Table } from "../app/Table";
import { parameter, url } from "../app/urls";
import { count, lapse, moment, whole, words } from "../format";
import { PrecisionTable } from "./incident/Feedback";
import { Ladder } from "./remediation/Ladder";
import { Plans } from "./remediation/Plans";

function State({ status: { stage, armed_by, armed_at, scheduler, paused, coverage, breaker } }: { status: Remediation }): JSX.Element {
  return (
    <ul class="tiles steady">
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
          {breaker.cannot_reset ? `It cannot be reset, since ${breaker.cannot_reset}.` : breaker.why ?? (breaker.limits && `${breaker.limits.out_of_service} of at most ${breaker.limits.cap} out of service; ${breaker.limits.taken_lately} of at most ${breaker.limits.rate_limit} taken out lately`)}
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
                  { title: "Mean time to repair", numeric: true, cell: ([, seconds]) => lapse(seconds) },
                ]}
              />
            </div>
          </div>
        )}
      </Loaded>
    </>
  );
}

export function RemediationPage(): JSX.Element {
  const plan = parameter("plan");
  const status = useDocument<Remediation>("api/v1/remediation", 5);
  const ledger = useDocument<Ledger>(url("api/v1/remediation/history", { plan, limit: 300 }), 5);
  const reload = (): Promise<void> => {
    void ledger.reload();
    return status.reload();
  };
  useTitle("Remediation");
  const history = (
    <>
      <h2>{plan ? `The ledger of plan ${plan}` : "Ledger"}</h2>
      <Loaded answer={ledger}>
        {({ entries }) => (
          <Table
            label="Ledger"
            rows={entries}
            empty="The ledger has no entries."
            columns={[
              { title: "Time", cell: ({ time }) => moment(time) },
              { title: "Plan", cell: (entry) => entry.plan && <a href={url("remediation", { plan: entry.plan })}>{entry.plan}</a> },
              { title: "Host", cell: ({ host }) => host },
              { title: "What", cell: ({ what, dry_run, owner, credential }) => `${words(what)}${owner ? `, by ${owner}` : ""}${credential ? ` (${credential})` : ""}${dry_run ? " (dry run)" : ""}` },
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
            <Ladder status={data} onSent={reload} />
            <Plans plans={[...data.plans, ...data.abandoned].filter(({ id }) => !plan || String(id) === plan)} empty={plan ? `Plan ${plan} has ended.` : "No fault has a plan."} onSent={reload} />
            {!plan && <PrecisionTable />}
            {!plan && <Fortnight dry={data.stage === "dry-run"} />}
          </>
        )}
      </Loaded>
      {history}
    </>
  );
}
