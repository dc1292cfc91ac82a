import type { ComponentChildren, JSX } from "preact";

/** A name and its value. One without a value is left out. */
export type Fact = [string, ComponentChildren];

export function Facts({ facts }: { facts: Fact[] }): JSX.Element {
  return <dl class="facts">{facts.map(([name, value], i) => (value ? [<dt key={`t${i}`}>{name}</dt>, <dd key={`d${i}`}>{value}</dd>] : null))}</dl>;
}
