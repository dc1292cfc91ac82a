import type { JSX } from "preact";
import type { Uploads } from "../api/records";
import type { Report } from "../api/verdict";
import { Downloads } from "../app/Downloads";
import { useDocument } from "../app/requests";
import { useTitle } from "../app/Shell";
import { Loaded } from "../app/Status";
import { dropsOf } from "../app/uploading";
import { pageContext, parameters, partUrl, url, type Query } from "../app/urls";
import { PartLink, PartUrls } from "../components/PartLink";
import { Timeline } from "../components/Timeline";
import { VerdictView } from "../components/VerdictView";
import { nameOf } from "../format";
import { AboutDrop, FilePicker } from "./explain/Uploads";

/** Such as job-4471. */
function subjectOf(question: Query): string | undefined {
  const kind = ["incident", "gpu", "port", "host", "job"].find((name) => question[name]);
  return kind && `${kind}-${String(question[kind]).replace(`${kind}/`, "")}`;
}

function Explanation({ question }: { question: Query }): JSX.Element {
  const answer = useDocument<Report>(url("api/v1/report", question));
  const uploads = useDocument<Uploads>(question.upload ? "api/v1/evidence" : null);
  const drop = dropsOf(uploads.data?.uploads ?? []).find(({ files }) => files.some(({ id }) => id === question.upload));
  const job = answer.data?.verdict.job;
  const title = question.incident ? <a href={`incidents/${encodeURIComponent(question.incident)}`}>The verdict of incident {question.incident}</a> : "Asked just now";
  return (
    <PartUrls.Provider value={(part) => partUrl(part, pageContext())}>
      <div class="controls heading">
        <strong>{question.upload ? (drop?.label ?? "Uploaded files") : title}</strong>
        {job && <PartLink part={job}>job {nameOf(job)}</PartLink>}
        {answer.data && <Downloads question={question} name={drop?.title ?? subjectOf({ ...question, job }) ?? drop?.label ?? "upload"} />}
      </div>
      {drop && <AboutDrop drop={drop} onSent={() => uploads.reload().then(answer.reload)} />}
      <Loaded answer={answer}>
        {({ verdict, charts, times }) => (
          <VerdictView verdict={verdict}>
            <Timeline charts={charts} times={times} onset={verdict.findings[0]?.onset} />
          </VerdictView>
        )}
      </Loaded>
    </PartUrls.Provider>
  );
}

export function ExplainPage(): JSX.Element {
  const question = { ...pageContext(), ...parameters("host", "gpu", "port") };
  useTitle("Explain");
  return Object.values(question).some(Boolean) ? <Explanation question={question} /> : <FilePicker />;
}
