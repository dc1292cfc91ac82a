// How a job ended: the errors in its log, and its attempts.
import type { JSX } from "preact";
import type { Attempt, JobError, Verdict } from "../api/verdict";
import { kindOf, lapse, moment, nameOf, whole } from "../format";
import { causesOf } from "./Findings";
import { PartLink } from "./PartLink";

const ROLES: { role: JobError["role"]; title: string; means: string }[] = [
  { role: "origin", title: "Origin", means: "the error that ended the job" },
  { role: "other", title: "Other errors", means: "these say less than the origin, or follow from it" },
  { role: "echo", title: "Echoes", means: "these only say that another process stopped" },
  { role: "clean_up", title: "Clean-up", means: "the launcher or the scheduler ends what is left" },
];

function Quotes({ errors }: { errors: JobError[] }): JSX.Element {
  return (
    <>
      {errors.map(({ role, text, part, time, source, count }, i) => (
        <figure key={i} class={`quote ${role}`}>
          <blockquote>{text}</blockquote>
          <figcaption>
            {kindOf(part) !== "job" && <PartLink part={part}>{`${kindOf(part)} ${nameOf(part)}`}</PartLink>} {time && moment(time)} {count > 1 && `and ${whole(count - 1)} more like it`}
            <code class="source">{source}</code>
          </figcaption>
        </figure>
      ))}
    </>
  );
}

/** The first role that has any is shown, and the rest are a click away. */
export function Errors({ errors }: { errors: JobError[] }): JSX.Element | null {
  const [lead, ...rest] = ROLES.map((role) => ({ ...role, own: errors.filter((error) => error.role === role.role) })).filter(({ own }) => own.length > 0);
  if (!lead) return null;
  return (
    <section aria-label="Errors">
      <h2>
        {lead.title} <small>{lead.means}</small>
      </h2>
      <Quotes errors={lead.own} />
      {rest.map(({ role, title, means, own }) => (
        <details key={role}>
          <summary>
            {title} ({whole(own.reduce((sum, { count }) => sum + count, 0))}) <span class="faint">{means}</span>
          </summary>
          <Quotes errors={own} />
        </details>
      ))}
    </section>
  );
}

export function Attempts({ verdict }: { verdict: Verdict }): JSX.Element | null {
  if (verdict.other_attempts.length === 0) return null;
  const judged: Attempt = { attempt: verdict.attempt, cause: causesOf(verdict)[0]?.cause ?? null, quote: verdict.errors[0]?.text ?? null, source: null, span: verdict.attempt_span };
  const attempts = [...verdict.other_attempts, judged].sort((a, b) => a.attempt - b.attempt);
  const times = attempts.flatMap(({ span: { from, to } }) => (from && to ? [Date.parse(from), Date.parse(to)] : []));
  const first = Math.min(...times);
  const share = (milliseconds: number): string => `${(100 * milliseconds) / Math.max(Math.max(...times) - first, 1)}%`;
  return (
    <section aria-label="Attempts">
      <h2>Attempts</h2>
      <ol class="shares">
        {attempts.map((one) => {
          const { from, to } = one.span;
          const length = from && to ? Date.parse(to) - Date.parse(from) : 0;
          return (
            <li key={one.attempt} class={one.cause || one.quote ? "fault" : ""}>
              <span>
                <strong>Attempt {one.attempt}</strong> {one === judged && "(judged here)"} <span class="faint">{from ? `${moment(from)}, for ${lapse(length / 1000)}` : "undated"}</span>
              </span>
              <span class="track">{from && <i style={{ marginLeft: share(Date.parse(from) - first), width: share(length) }} />}</span>
              <small>{[one.cause, one.quote].filter(Boolean).join(": ") || "no error"}</small>
            </li>
          );
        })}
      </ol>
    </section>
  );
}
