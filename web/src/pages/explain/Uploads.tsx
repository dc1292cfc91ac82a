// Giving files, and what was given before.
import type { JSX } from "preact";
import { useContext, useRef } from "preact/hooks";
import type { Uploads } from "../../api/records";
import { OrderForm, type Order } from "../../app/OrderForm";
import { post, request, useDocument } from "../../app/requests";
import { ABOUT_FILES, ExplainFiles } from "../../app/Shell";
import { Loaded } from "../../app/Status";
import { Table } from "../../app/Table";
import { dropsOf, type Drop } from "../../app/uploading";
import { PartLink } from "../../components/PartLink";
import { count, moment, quantity } from "../../format";

const ABOUT = [
  ["title", "Name", "last night's crash"],
  ["host", "Host", "node06"],
  ["timezone", "Time zone", "Europe/Berlin"],
  ["job", "Job", "4471"],
] as const;

function AboutFields({ drop }: { drop?: Drop }): JSX.Element {
  return (
    <>
      {ABOUT.map(([name, label, example]) => (
        <label key={name}>
          {label} <input name={name} size={name === "job" ? 8 : 16} maxLength={80} placeholder={example} defaultValue={drop?.[name] ?? ""} />
        </label>
      ))}
    </>
  );
}

const WHY_ASKED = <p class="faint">Give a host for output that names none, a zone for times that name none, and a job to choose among several.</p>;

export function AboutDrop({ drop, onSent }: { drop: Drop; onSent: () => Promise<void> }): JSX.Element {
  return (
    <details class="actions">
      <summary>Give it a name, a host, a time zone or a job</summary>
      <OrderForm label="About these files" orderOf={(_, about) => ({ send: () => post(`api/v1/evidence/${drop.id}`, about) })} onSent={onSent}>
        <div class="controls">
          <AboutFields drop={drop} />
          <button>Save</button>
        </div>
      </OrderForm>
      {WHY_ASKED}
    </details>
  );
}

function deletion({ label, files }: Drop): Order {
  const send = async (): Promise<void> => {
    for (const { id } of files) await request(`api/v1/evidence/${id}`, undefined, "DELETE");
  };
  return { send, confirm: { question: `Delete “${label}”, with its ${count(files.length, "file")}? It cannot be brought back.`, button: `Delete ${label}` } };
}

function Earlier(): JSX.Element {
  const answer = useDocument<Uploads>("api/v1/evidence");
  const drops = dropsOf(answer.data?.uploads ?? []);
  const orderOf = (id: string): Order => {
    const drop = drops.find((one) => one.id === id);
    return drop ? deletion(drop) : { send: () => Promise.resolve() };
  };
  return (
    <Loaded answer={answer}>
      {() => (
        <OrderForm label="Earlier uploads" orderOf={orderOf} onSent={answer.reload}>
          <Table
            label="Uploads"
            rows={drops}
            empty="Nothing has been uploaded."
            columns={[
              { title: "Name", cell: ({ id, label }) => <span class="prose"><PartLink part={`upload/${id}`}>{label}</PartLink></span> },
              { title: "Jobs", cell: ({ files }) => [...new Set(files.flatMap(({ jobs }) => jobs))].join(", ") },
              { title: "Received", cell: ({ received }) => moment(received) },
              { title: "Size", numeric: true, cell: ({ files }) => quantity(files.reduce((sum, { bytes }) => sum + bytes, 0), "B") },
              { title: "Orders", cell: ({ id, label }) => <button value={id} aria-label={`delete ${label}`}>delete</button> },
            ]}
          />
        </OrderForm>
      )}
    </Loaded>
  );
}

export function FilePicker(): JSX.Element {
  const explain = useContext(ExplainFiles);
  const pasted = useRef<HTMLTextAreaElement>(null);
  const explainPasted = (event: Event): void => {
    event.preventDefault();
    explain([new File([pasted.current?.value ?? ""], "pasted.txt")]);
  };
  return (
    <>
      <h1>Explain files</h1>
      <form id={ABOUT_FILES} class="controls" aria-label="About these files">
        <AboutFields />
      </form>
      {WHY_ASKED}
      <div class="halves">
        <label class="dropzone">
          Drop a folder's archive (.tar.gz or .zip), a bundle or log files on any page, or choose them:
          <input type="file" multiple onChange={({ currentTarget: { files } }) => files?.length && explain([...files])} />
          <small>They are kept on this server, apart from the live fleet.</small>
        </label>
        <form class="paste" onSubmit={explainPasted}>
          <textarea ref={pasted} required rows={7} spellcheck={false} aria-label="Text to explain" placeholder="Or paste a log, or the output of dmesg, nvidia-smi or ibstat" />
          <button>Explain the text</button>
        </form>
      </div>
      <h2>Earlier uploads</h2>
      <Earlier />
    </>
  );
}
