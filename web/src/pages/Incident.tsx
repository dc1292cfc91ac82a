import type { JSX } from "preact";
import type { IncidentDetail, Report, Verdict } from "../api/verdict";
import { Downloads } from "../app/Downloads";
import { useDocument } from "../app/requests";
import { useTitle } from "../app/Shell";
import { Loaded } from "../app/Status";
import { Table } from "../app/Table";
import { pagePath, partUrl, url } from "../app/urls";
import { PartLink, PartUrls } from "../components/PartLink";
import { Timeline } from "../components/Timeline";
import { VerdictView } from "../components/VerdictView";
import { moment, nameOf } from "../format";
import { Actions } from "./incident/Actions";
import { Feedback } from "./incident/Feedback";
import { IncidentState } from "./Incidents";
import { JobProfiles } from "./runs/Profiles";

function Heading({ incident }: { incident: IncidentDetail }): JSX.Element {
  const { id, job, ci_run, opened, resolved } = incident;
  return (
    <div class="controls heading">
      <strong>Incident {id}</strong>
      <span role="status">
        <IncidentState incident={incident} />
      </span>
      <span>{resolved ? `${moment(opened)} to ${moment(resolved)}` : `since ${moment(opened)}`}</span>
      {job && <PartLink part={job}>job {nameOf(job)}</PartLink>}
      {ci_run && <span>CI run {ci_run}</span>}
      <a href={url("topology", { job: job && nameOf(job), at: resolved && opened, incident: id, colour: "errors" })}>topology</a>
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
        empty="No verdict of this incident is stored."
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

/** One verdict may have opened several incidents. */
function ownFirst({ verdict, cause, part }: IncidentDetail): Verdict {
  const isOwn = (finding: Verdict["findings"][number]): number => Number(finding.cause === cause && finding.part === part);
  return { ...verdict, findings: [...verdict.findings].sort((a, b) => isOwn(b) - isOwn(a)) };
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
            <Actions incident={incident} onDone={answer.reload} />
            {incident.repeats.length === 0 && <Feedback incident={incident} onDone={answer.reload} />}
            {incident.state === "resolved" && <p class="notice">This incident is over. What follows is the last verdict that named its cause.</p>}
            {incident.summary !== incident.verdict.summary && <p class="notice">{incident.summary}</p>}
            <VerdictView verdict={ownFirst(incident)}>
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
