import { createContext, type ComponentChildren, type JSX } from "preact";
import { useContext, useState } from "preact/hooks";
import { nameOf, whole } from "../format";

/** Where a part's page is. A report has no server behind it, and so no links. */
export const PartUrls = createContext<((part: string) => string) | null>(null);

interface Props {
  part: string;
  anchor?: string;
  children?: ComponentChildren;
}

export function PartLink({ part, anchor = "", children = nameOf(part) }: Props): JSX.Element {
  const urlOf = useContext(PartUrls);
  return urlOf ? <a href={urlOf(part) + anchor}>{children}</a> : <>{children}</>;
}

const FIRST_LISTED = 16;

export function PartLinks({ parts }: { parts: string[] }): JSX.Element {
  const [all, showAll] = useState(false);
  const listed = all ? parts : parts.slice(0, FIRST_LISTED);
  return (
    <>
      {listed.map((part, i) => [i > 0 && ", ", <PartLink key={part} part={part} />])}{" "}
      {parts.length > listed.length && <button onClick={() => showAll(true)}>and {whole(parts.length - listed.length)} more</button>}
    </>
  );
}
