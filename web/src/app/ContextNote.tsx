import type { JSX } from "preact";
import { url, type Query } from "./urls";

/** Says so when a page does not show the present. `now` is the address that does. */
export function ContextNote({ context: { incident, upload, to }, now }: { context: Query; now: string }): JSX.Element | null {
  if (upload)
    return (
      <span>
        in <a href={url("explain", { upload })}>the uploaded files</a>
      </span>
    );
  if (!incident && !to) return null;
  return (
    <span>
      as it was {incident ? <>in <a href={`incidents/${encodeURIComponent(incident)}`}>incident {incident}</a></> : "then"}; <a href={now}>see it now</a>
    </span>
  );
}
