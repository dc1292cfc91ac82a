import type { JSX } from "preact";
import type { Incidents } from "../api/verdict";
import type { Job } from "../api/views";
import { useDocument } from "../app/requests";
import { useTitle } from "../app/Shell";
import { Loaded } from "../app/Status";
import { parameter, parameters, partUrl, url } from "../app/urls";
import { Facts } from "../components/Facts";
import { PartLinks, PartUrls } from "../components/PartLink";
import { ChartGrid } from "../components/Timeline";
import { count, moment } from "../format";
import { IncidentTable } from "./Incidents";
import { HeatMap } from "./job/HeatMap";
import { LogLines, TraceList } from "./job/Records";
import { JobProfiles } from "./runs/Profiles";

function ItsIncidents({ job }: { job: string }): JSX.Element {
  const answer = useDocument<Incidents>(url("api/v1/incidents", { job, role: "all" }), 10);
  return (
    <>
      <h2>Incidents</h2>
      <Loaded answer={answer}>{({ incidents }) => <IncidentTable incidents={incidents} empty="None has named this job." />}</Loaded>
    </>
  );
}

export function JobPage(): JSX.Element {
  const id = parameter("id");
  const question = { job: id, ...parameters("upload", "from", "to") };
  const live = !parameter("upload");
  const answer = useDocument<Job>(url("api/v1/job", question), live ? 15 : 0);
  useTitle(`Job ${id}`);
  return (
    <PartUrls.Provider value={(part) => partUrl(part, question)}>
      <div class="controls heading">
        <h1>Job {id}</h1>
        <a class="button primary" href={url("explain", question)}>
          Explain
        </a>
        {live && <a href={url("topology", { job: id, at: answer.data?.end })}>its paths</a>}
        {live && <a href={url("storage", { job: id, to: answer.data?.end })}>its storage</a>}
      </div>
      <Loaded answer={answer}>
        {(job) => (
          <>
            <Facts
              facts={[
                ["State", job.state],
                ["Started", job.start && moment(job.start)],
                ["Ended", job.end && moment(job.end)],
                ["Size", `${count(job.hosts.length, "host")}, ${count(job.gpus, "GPU")}`],
                ["Hosts", job.hosts.length > 0 && <PartLinks parts={job.hosts} />],
              ]}
            />
            {live && <ItsIncidents job={id} />}
            <h2>Pace</h2>
            <ChartGrid charts={job.charts} times={job.times} />
            <h2>Lateness by rank</h2>
            <HeatMap lateness={job.lateness} />
            {live && (
              <div class="halves">
                <LogLines of={{ job: id }} />
                <TraceList of={{ job: id }} />
              </div>
            )}
            {live && <JobProfiles of={{ job: id }} />}
          </>
        )}
      </Loaded>
    </PartUrls.Provider>
  );
}
