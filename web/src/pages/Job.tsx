import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Incidents, Verdict } from "../api/verdict";
import type { Job } from "../api/views";
import { ContextNote } from "../app/ContextNote";
import { useDocument } from "../app/requests";
import { useTitle } from "../app/Shell";
import { Loaded } from "../app/Status";
import { pageContext, parameter, partUrl, url } from "../app/urls";
import { Facts } from "../components/Facts";
import { PartLinks, PartUrls } from "../components/PartLink";
import { ChartGrid } from "../components/Timeline";
import { Lead } from "../components/VerdictView";
import { count, moment } from "../format";
import { IncidentTable } from "./Incidents";
import { HeatMap } from "./job/HeatMap";
import { LogLines, TraceList } from "./job/Records";
import { JobProfiles } from "./runs/Profiles";

export function JobPage(): JSX.Element {
  const id = parameter("id");
  const question = { ...pageContext(), job: id };
  const live = !parameter("upload");
  const answer = useDocument<Job>(url("api/v1/job", question), live && !parameter("incident") ? 15 : 0);
  const named = useDocument<Incidents>(live ? url("api/v1/incidents", { job: id, role: "all" }) : null, 10);
  const judged = useDocument<Verdict>(answer.data ? url("api/v1/explain", question) : null);
  // A diagnosis is costly, so it is repeated only when the job ends or its incidents change.
  const news = answer.data && named.data && JSON.stringify([answer.data.end, named.data.incidents.map(({ revision }) => revision)]);
  const known = useRef(news);
  useEffect(() => {
    if (known.current) void judged.reload();
    known.current = news;
  }, [news]);
  const until = parameter("to") || answer.data?.end;
  useTitle(`Job ${id}`);
  return (
    <PartUrls.Provider value={(part) => partUrl(part, question)}>
      <div class="controls heading">
        <h1>Job {id}</h1>
        <a class="button primary" href={url("explain", question)}>
          Explain
        </a>
        {live && <a href={url("topology", { job: id, at: until, incident: parameter("incident") })}>its paths</a>}
        {live && <a href={url("storage", { job: id, to: until })}>its storage</a>}
        <ContextNote context={question} now={partUrl(`job/${id}`)} />
      </div>
      <Loaded answer={answer}>
        {(job) => (
          <>
            <Loaded answer={judged}>{(verdict) => <Lead verdict={verdict} Title="h2" />}</Loaded>
            <h2>Its run</h2>
            <Facts
              facts={[
                ["State", job.state],
                ["Started", job.start && moment(job.start)],
                ["Ended", job.end && moment(job.end)],
                ["Size", `${count(job.hosts.length, "host")}, ${count(job.gpus, "GPU")}`],
                ["Hosts", job.hosts.length > 0 && <PartLinks parts={job.hosts} />],
              ]}
            />
            {live && <h2>Incidents</h2>}
            {live && <Loaded answer={named}>{({ incidents }) => <IncidentTable incidents={incidents} empty="No incident has named this job." />}</Loaded>}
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
