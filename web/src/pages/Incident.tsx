import type { JSX } from "preact";
import type { IncidentDetail, Report } from "../api/verdict";
import { Downloads } from "../app/Downloads";
import { request, useDocument } from "../app/requests";
import { useTitle } from "../app/Shell";
import { Loaded, useTask } from "../app/Status";
import { Table } from "../app/Table";
import { pagePath, partUrl, url } from "../app/urls";
import { PartLink, PartUrls } from "../components/PartLink";
import { Timeline } from "../components/Timeline";
import { VerdictView } from "../components/VerdictView";
import { moment, nameOf } from "../format";
import { Feedback, OWNER } from "./incident/Feedback";
import { IncidentState } from "./Incidents";
import { JobProfiles } from "./runs/Profiles";

function Actions({ incident, onDone }: { incident: IncidentDetail; onDone: () => void }): JSX.Element {
  const { run, status } = useTask();
  const submit = (event: JSX.TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const action = (event.submitter as HTMLButtonElement).value;
    const claim = Object.fromEntries(new FormData(event.currentTarget));
    localStorage.setItem(OWNER, String(claim.owner));
    run("Sending", () => request(`api/v1/incidents/${incident.id}/${action}`, JSON.stringify(claim)).then(onDone));
  };
  return (
    <details class="actions">
      <summary>Acknowledge, silence or resolve</summary>
      <form class="controls" onSubmit={submit}>
        <label>
          Your name <input name="owner" required defaultValue={localStorage.getItem(OWNER) ?? ""} />
        </label>
        <label>
          Comment <input name="comment" />
        </label>
        <label>
          For <input name="for" size={4} required defaultValue="2h" />
        </label>
        <button value="acknowledge">Acknowledge</button>
        <button value="silence">Silence</button>
        <button value="resolve">Resolve</button>
      </form>
      {status}
    </details>
  );
}

function Heading({ incident }: { incident: IncidentDetail }): JSX.Element {
  const { id, job, ci_run, opened, resolved, acknowledged, silenced } = incident;
  return (
    <div class="controls heading">
      <strong>Incident {id}</strong>
      <span role="status">
        <IncidentState incident={incident} />
      </span>
      <span>{resolved ? `${moment(opened)} to ${moment(resolved)}` : `since ${moment(opened)}`}</span>
      {job && <PartLink part={job}>job {nameOf(job)}</PartLink>}
      {ci_run && <span>CI run {ci_run}</span>}
      <a href={url("topology", { job: job && nameOf(job), at: resolved && opened, colour: "errors" })}>topology</a>
      {acknowledged && <span>acknowledged by {acknowledged.owner}</span>}
      {silenced && (
        <span>
          silenced by {silenced.owner} until {moment(silenced.until)}
        </span>
      )}
      <Downloads question={{ incident: id }} name={`incident-${id}`} />
    </div>
  );
}

// The verdict is stored and comes at once. The charts are read from the samples, and take longer.
function Charts({ incident }: { incident: IncidentDetail }): JSX.Element {
  const answer = useDocument<Report>(url("api/v1/report", { incident: incident.id }), incident.state === "open" ? 10 : 0);
  return <Loaded answer={answer}>{({ charts, times }) => <Timeline charts={charts} times={times} onset={incident.onset} />}</Loaded>;
}

function Verdicts({ incident }: { incident: IncidentDetail }): JSX.Element {
  return (
    <details>
      <summary>All {incident.verdicts.length} of its verdicts</summary>
      <Table
        label="Verdicts"
        rows={incident.verdicts}
        empty="None is kept."
        columns={[
          { title: "Time", cell: (one) => moment(one.time) },
          { title: "Why", cell: (one) => <span class="prose">{one.why}</span> },
          { title: "Summary", cell: (one) => <span class="prose">{one.summary}</span> },
          { title: "Evidence", cell: (one) => <Downloads question={{ incident: incident.id, verdict: one.number }} name={`incident-${incident.id}-${one.number}`} /> },
        ]}
      />
    </details>
  );
}

export function IncidentPage(): JSX.Element {
  const id = nameOf(pagePath());
  const answer = useDocument<IncidentDetail>(`api/v1/incidents/${id}`, 2);
  useTitle(`Incident ${id}`);
  return (
    <PartUrls.Provider value={(part) => partUrl(part, { incident: id })}>
      <Loaded answer={answer}>
        {(incident) => (
          <>
            <Heading incident={incident} />
            {incident.state === "open" && <Actions incident={incident} onDone={answer.reload} />}
            {incident.repeats.length === 0 && <Feedback incident={incident} onDone={answer.reload} />}
            {incident.state === "resolved" && <p class="notice">This incident is over. What follows is the last verdict that named its cause.</p>}
            {incident.summary !== incident.verdict.summary && <p class="notice">{incident.summary}</p>}
            <VerdictView verdict={incident.verdict}>
              <Charts incident={incident} />
            </VerdictView>
            {incident.job && <JobProfiles of={{ job: nameOf(incident.job) }} />}
            {incident.verdicts.length > 1 && <Verdicts incident={incident} />}
            <h2>History</h2>
            <Table
              label="History"
              rows={incident.history}
              empty="Nothing is recorded."
              columns={[
                { title: "Time", cell: (change) => moment(change.time) },
                { title: "What happened", cell: (change) => <span class="prose">{change.what}</span> },
              ]}
            />
          </>
        )}
      </Loaded>
    </PartUrls.Provider>
  );
}
