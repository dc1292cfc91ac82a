import type { JSX } from "preact";
import type { Change, Verdict } from "../api/verdict";

function Pairs({ title, rows, open = false }: { title: string; rows: [string, string][]; open?: boolean }): JSX.Element | null {
  if (rows.length === 0) return null;
  return (
    <details open={open}>
      <summary>
        {title} ({rows.length})
      </summary>
      <table>
        <tbody>
          {rows.map(([name, text], i) => (
            <tr key={i}>
              <th scope="row">{name}</th>
              <td>{text}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </details>
  );
}

export function Changes({ changes }: { changes: Change[] }): JSX.Element {
  return (
    <section>
      <h2>Against the baseline</h2>
      {changes.length === 0 && <p class="empty">Nothing that both runs show has changed.</p>}
      <Pairs open title="Changed" rows={changes.map(({ kind, what, before, after }) => [kind, `${what}: ${before} → ${after}`])} />
    </section>
  );
}

/** What the verdict rests on, and what it could not see. */
export function Limits({ verdict }: { verdict: Verdict }): JSX.Element {
  const unread = verdict.unread.flatMap(({ path, problems }) =>
    problems.map(({ line, message }): [string, string] => [line === null ? path : `${path}:${line}`, message]),
  );
  return (
    <section>
      <h2>Limits of this verdict</h2>
      {verdict.notes.map((note, i) => (
        <p key={i}>{note}</p>
      ))}
      <Pairs open title="Not checked" rows={verdict.not_checked.map(({ cause, needs }) => [cause, `needs ${needs}`])} />
      <Pairs open title="Not read in full" rows={unread} />
      <Pairs open title="Site rules used" rows={verdict.rules.map(({ name, where }) => [name, where])} />
      <Pairs title="Ruled out" rows={verdict.ruled_out.map(({ cause, why }) => [cause, why])} />
    </section>
  );
}
