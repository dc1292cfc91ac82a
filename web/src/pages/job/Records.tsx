// A job's logs and traces.
import type { JSX } from "preact";
import type { Logs, Span, Traces } from "../../api/records";
import { useDocument } from "../../app/requests";
import { Loaded } from "../../app/Status";
import { useFirst } from "../../app/Table";
import { url, useParameter, type Query } from "../../app/urls";
import { quantity } from "../../format";

const MOST_RECORDS = 1000;

export function LogLines({ of }: { of: Query }): JSX.Element {
  const answer = useDocument<Logs>(url("api/v1/logs", { ...of, limit: MOST_RECORDS }), 15);
  const [filter, setFilter] = useParameter("log");
  const lines = (answer.data?.lines ?? []).filter(({ path, text }) => `${path} ${text}`.toLowerCase().includes(filter.toLowerCase())).reverse();
  return (
    <section>
      <h2>Logs</h2>
      <Loaded answer={answer}>
        {(logs) =>
          logs.lines.length === 0 ? (
            <p class="empty">No log names this job.</p>
          ) : (
            <>
              <label class="controls">
                Filter the newest {logs.lines.length} lines <input type="search" value={filter} onInput={(event) => setFilter(event.currentTarget.value)} />
              </label>
              <ol class="log" aria-label="Log lines, the newest first" tabIndex={0}>
                {lines.length === 0 && <li class="empty">No line matches.</li>}
                {lines.map(({ path, line, time, host, text }) => (
                  <li key={`${path}:${line}`} title={`${path}:${line}`}>
                    <span class="faint">
                      {time.slice(11, 19)} {host}
                    </span>{" "}
                    <bdi>{text}</bdi>
                  </li>
                ))}
              </ol>
            </>
          )
        }
      </Loaded>
    </section>
  );
}

/** Its spans by their start, each parent before its children. */
function Waterfall({ spans }: { spans: Span[] }): JSX.Element {
  const timed = spans.map((span) => ({ span, start: Date.parse(span.start) / 1000 })).sort((a, b) => a.start - b.start || b.span.seconds - a.span.seconds);
  const first = timed[0]?.start ?? 0;
  const length = Math.max(...timed.map(({ span, start }) => start - first + span.seconds), 1e-6);
  const root = spans.find((span) => span.parent === null) ?? timed[0]?.span;
  return (
    <details class="trace">
      <summary>
        <span class="faint">{root?.start.slice(11, 19)}</span> {root?.name}, {quantity(root?.seconds, "s")} {spans.some((span) => span.failed) && <strong class="fault">✕ failed</strong>}
      </summary>
      <code class="source">{root?.trace}</code>
      {timed.map(({ span, start }) => (
        <div key={span.span} class="span">
          <span>
            {span.failed && "✕ "}
            {span.name}
          </span>
          <span>
            <i class={span.failed ? "fault" : ""} style={{ marginLeft: `${(100 * (start - first)) / length}%`, width: `${(100 * span.seconds) / length}%` }} />
          </span>
          <span class="numeric">{quantity(span.seconds, "s")}</span>
        </div>
      ))}
    </details>
  );
}

export function Waterfalls({ spans, empty }: { spans: Span[]; empty: string }): JSX.Element {
  const traces = new Map<string, Span[]>();
  for (const span of [...spans].sort((a, b) => b.start.localeCompare(a.start))) traces.set(span.trace, [...(traces.get(span.trace) ?? []), span]);
  const [shown, more] = useFirst([...traces], 12);
  if (shown.length === 0) return <p class="empty">{empty}</p>;
  return (
    <>
      {shown.map(([id, own]) => (
        <Waterfall key={id} spans={own} />
      ))}
      {more}
    </>
  );
}

export function TraceList({ of }: { of: Query }): JSX.Element {
  const answer = useDocument<Traces>(url("api/v1/traces", { ...of, limit: MOST_RECORDS }), 15);
  return (
    <section>
      <h2>Traces</h2>
      <Loaded answer={answer}>{({ spans }) => <Waterfalls spans={spans} empty="No span that was kept names this job." />}</Loaded>
    </section>
  );
}
