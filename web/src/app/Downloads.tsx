import type { JSX } from "preact";
import { request } from "./requests";
import { useTask } from "./Status";
import { url, type Query } from "./urls";

export interface Download {
  title: string;
  path: string;
  name: string;
}

// A plain link could not carry the token.
async function save({ path, name }: Download): Promise<void> {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await request(path)).blob());
  link.download = name.replace(/[^\p{L}\p{N}._-]+/gu, "-");
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function FileButtons({ files }: { files: Download[] }): JSX.Element {
  const { run, busy, status } = useTask();
  return (
    <>
      <span class="downloads" role="group" aria-label="Download">
        {files.map((file) => (
          <button key={file.title} disabled={busy} onClick={() => run(`Fetching ${file.name}`, () => save(file))}>
            <span aria-hidden="true">↓</span> {file.title}
          </button>
        ))}
      </span>
      {status}
    </>
  );
}

const REPORTS = [
  ["ticket", "Ticket", "md"],
  ["bundle", "Bundle", "tar.gz"],
  ["html", "Report", "html"],
] as const;

/** Of a verdict. */
export function Downloads({ question, name }: { question: Query; name: string }): JSX.Element {
  return <FileButtons files={REPORTS.map(([format, title, extension]) => ({ title, path: url("api/v1/report", { ...question, format }), name: `${name}.${extension}` }))} />;
}
