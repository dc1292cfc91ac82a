import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import type { Uploads } from "../api/records";
import type { Report } from "../api/verdict";
import { Downloads } from "../app/Downloads";
import { useDocument } from "../app/requests";
import { ExplainFiles, useTitle } from "../app/Shell";
import { Loaded } from "../app/Status";
import { Table } from "../app/Table";
import { parameters, partUrl, url, type Query } from "../app/urls";
import { PartLink, PartUrls } from "../components/PartLink";
import { Timeline } from "../components/Timeline";
import { VerdictView } from "../components/VerdictView";
import { moment, nameOf, quantity } from "../format";

function FilePicker(): JSX.Element {
  const explain = useContext(ExplainFiles);
  const answer = useDocument<Uploads>("api/v1/evidence");
  return (
    <>
      <h1>Explain files</h1>
      <label class="dropzone">
        Drop a folder's archive (.tar.gz or .zip), a bundle or log files on any page, or choose them:
        <input type="file" multiple onChange={({ currentTarget: { files } }) => files?.length && explain([...files])} />
        <small>They are kept on this server, apart from the live fleet.</small>
      </label>
      <h2>Earlier uploads</h2>
      <Loaded answer={answer}>
        {({ uploads }) => (
          <Table
            label="Uploads"
            rows={uploads}
            empty="There is none."
            columns={[
              { title: "File", cell: ({ id, name }) => <PartLink part={`upload/${id}`}>{name}</PartLink> },
              { title: "Jobs", cell: (upload) => upload.jobs.join(", ") },
              { title: "Received", cell: (upload) => moment(upload.received) },
              { title: "Size", numeric: true, cell: (upload) => quantity(upload.bytes, "B") },
            ]}
          />
        )}
      </Loaded>
    </>
  );
}

function Explanation({ question }: { question: Query }): JSX.Element {
  const answer = useDocument<Report>(url("api/v1/report", question));
  return (
    <PartUrls.Provider value={(part) => partUrl(part, parameters("job", "upload", "from", "to"))}>
      <Loaded answer={answer}>
        {({ verdict, charts, times }) => (
          <>
            <div class="controls heading">
              <strong>{question.upload ? "Uploaded files" : "Asked just now"}</strong>
              {verdict.job && <PartLink part={verdict.job}>job {nameOf(verdict.job)}</PartLink>}
              <Downloads question={question} name="walkdown" />
            </div>
            <VerdictView verdict={verdict}>
              <Timeline charts={charts} times={times} onset={verdict.findings[0]?.onset} />
            </VerdictView>
          </>
        )}
      </Loaded>
    </PartUrls.Provider>
  );
}

export function ExplainPage(): JSX.Element {
  const question = parameters("job", "host", "gpu", "port", "upload", "from", "to");
  useTitle("Explain");
  return Object.values(question).some(Boolean) ? <Explanation question={question} /> : <FilePicker />;
}
