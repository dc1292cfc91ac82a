import type { JSX } from "preact";
import type { Hop } from "../api/verdict";
import { kindOf, nameOf } from "../format";
import { PartLink } from "./PartLink";

interface Props {
  hops: Hop[];
  suspect?: string;
  /** The NIC or port whose optic is in doubt. */
  optic?: string | null;
  /** The part whose page this is. */
  here?: string;
}

/** The walk from the rank down to the suspect. */
export function Chain({ hops, suspect, optic, here }: Props): JSX.Element {
  return (
    <ol class="chain" aria-label="Chain">
      {hops.map(({ part, basis }) => (
        <li key={part} class={part === suspect ? `${basis} suspect` : basis} aria-current={part === here}>
          <PartLink part={part}>
            <small>{[kindOf(part), basis !== "observed" && basis, part === suspect && "suspect"].filter(Boolean).join(" · ")}</small>
            <code>{nameOf(part)}</code>
          </PartLink>
        </li>
      ))}
      {optic && (
        <li class="observed suspect">
          <PartLink part={optic} anchor="#optics">
            <small>optic · swap first</small>
            <code>{nameOf(optic)}</code>
          </PartLink>
        </li>
      )}
    </ol>
  );
}
