import type { JSX } from "preact";
import type { Incident, Incidents } from "../api/verdict";
import { Badge } from "../app/Badge";
import { useDocument } from "../app/requests";
import { useTitle } from "../app/Shell";
import { Loaded } from "../app/Status";
import { Table } from "../app/Table";
import { parameter, url } from "../app/urls";
import { moment } from "../format";

const PAGE = 50;

export function IncidentState({ incident }: { incident: Incident }): JSX.Element {
  if (incident.state === "resolved") return <Badge state="ok">resolved</Badge>;
  return incident.role === "warning" ? <Badge state="warning" /> : <Badge state="fault">open</Badge>;
}

export function IncidentTable({ incidents, empty, first = PAGE }: { incidents: Incident[]; empty: string; first?: number }): JSX.Element {
  return (
    <Table
      label="Incidents"
      rows={incidents}
      empty={empty}
      first={first}
      columns={[
        { title: "State", cell: (incident) => <IncidentState incident={incident} /> },
        { title: "Cause", cell: (incident) => <code>{incident.cause}</code> },
        {
          title: "Incident",
          cell: ({ id, summary }) => (
            <a class="prose" href={`incidents/${id}`}>
              {id}: {summary}
            </a>
          ),
        },
        { title: "Opened", cell: (incident) => moment(incident.opened) },
        { title: "Taken by", cell: ({ acknowledged, silenced }) => (silenced ? `${silenced.owner} (silenced)` : acknowledged?.owner) },
      ]}
    />
  );
}

export function IncidentsPage(): JSX.Element {
  const answer = useDocument<Incidents>(url("api/v1/incidents", { role: "all", limit: PAGE, before: parameter("before") }), 5);
  useTitle("Incidents");
  return (
    <>
      <h1>Incidents</h1>
      <Loaded answer={answer}>
        {({ incidents, next }) => (
          <>
            <IncidentTable incidents={incidents} empty="No incident is recorded." />
            {next !== null && (
              <p>
                <a href={url("incidents", { before: next })}>Older incidents</a>
              </p>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}
