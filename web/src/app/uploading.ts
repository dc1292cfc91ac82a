import type { StoredUpload, Upload } from "../api/records";
import { Refusal, request } from "./requests";
import { url, type Query } from "./urls";

/** The work of uploading them as one group and opening its verdict. Done twice, it stores nothing twice. */
export function uploading(files: File[], about: Query): () => Promise<void> {
  const group = `dropped-${crypto.getRandomValues(new Uint32Array(2)).join("")}`;
  return async () => {
    let id = "";
    for (const file of files) {
      // A browser hands over a folder as a file that cannot be read.
      const bytes = await file.arrayBuffer().catch(() => Promise.reject(new Refusal(`${file.name} cannot be read; if it is a folder, pack it as a .tar.gz or .zip`)));
      id = ((await (await request(url("api/v1/evidence", { ...about, name: file.name, group }), bytes)).json()) as Upload).id;
    }
    location.assign(url("explain", { upload: id }));
  };
}

/** The files that were uploaded together. Its other members are those of the newest. */
export interface Drop extends StoredUpload {
  files: StoredUpload[];
  label: string;
}

export function dropsOf(uploads: StoredUpload[]): Drop[] {
  const drops = new Map<string, Drop>();
  for (const upload of uploads) {
    const key = upload.group ?? upload.id;
    const drop = drops.get(key) ?? { ...upload, files: [], label: "" };
    drops.set(key, drop);
    drop.files.push(upload);
    drop.label = drop.title ?? (drop.files.length === 1 ? upload.name : `${upload.name} and ${drop.files.length - 1} more`);
  }
  return [...drops.values()];
}
