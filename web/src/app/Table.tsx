import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { whole } from "../format";

export interface Column<Row> {
  title: string;
  cell: (row: Row, position: number) => ComponentChildren;
  numeric?: boolean;
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  empty: string;
  first?: number;
  class?: string;
}

/** The first items of a long list, and a button for more. */
export function useFirst<T>(items: T[], first: number): [T[], JSX.Element | false] {
  const [shown, setShown] = useState(first);
  const more = items.length > shown && (
    <p class="faint">
      {whole(shown)} of {whole(items.length)} are shown. <button onClick={() => setShown(3 * shown)}>Show more</button>
    </p>
  );
  return [items.slice(0, shown), more];
}

export function Table<Row>({ label, columns, rows, empty, first = 20, class: kind = "" }: Props<Row>): JSX.Element {
  const [shown, more] = useFirst(rows, first);
  if (rows.length === 0) return <p class="empty">{empty}</p>;
  return (
    <>
      <div class={`listing ${kind}`} role="group" aria-label={label} tabIndex={0}>
        <table aria-label={label}>
          <thead>
            <tr>
              {columns.map(({ title, numeric }) => (
                <th key={title} scope="col" class={numeric ? "numeric" : ""}>
                  {title}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row, i) => (
              <tr key={i}>
                {columns.map(({ title, cell, numeric }) => (
                  <td key={title} data-title={title} class={numeric ? "numeric" : ""}>
                    {cell(row, i)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {more}
    </>
  );
}
