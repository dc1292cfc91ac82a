import type { JSX } from "preact";
import type { Hop } from "../model";

/** The walk from the rank down to `suspect`. */
export function Chain({ hops, suspect }: { hops: Hop[]; suspect: string }): JSX.Element {
  return (
    <ol class="chain" aria-label="Chain">
      {hops.map(({ part, basis }) => {
        const [kind, ...name] = part.split("/");
        const remarks = [kind, basis !== "observed" && basis, part === suspect && "suspect"].filter(Boolean);
        return (
          <li key={part} class={part === suspect ? `${basis} suspect` : basis}>
            <small>{remarks.join(" · ")}</small>
            <code>{name.join("/")}</code>
          </li>
        );
      })}
    </ol>
  );
}
