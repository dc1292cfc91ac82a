import type { JSX } from "preact";
import { hostName } from "../format";
import type { Citation, Finding, Verdict } from "../model";
import { Chain } from "./Chain";

export function Evidence({ citations }: { citations: Citation[] }): JSX.Element {
  return (
    <table>
      <tbody>
        {citations.map(({ layer, text, source }, i) => (
          <tr key={i}>
            <th scope="row">{layer}</th>
            <td>
              {text}
              <code class="source">{source}</code>
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** The answer: what is at fault, what to drain, and what to leave alone. */
export function Answer({ verdict }: { verdict: Verdict }): JSX.Element {
  const causes = verdict.findings.filter((finding) => finding.role === "root_cause");
  const victims = causes[0]?.victims ?? [];
  const row = (name: string, value: JSX.Element | string): JSX.Element => (
    <>
      <dt>{name}</dt>
      <dd>{value}</dd>
    </>
  );
  return (
    <header class={`answer ${verdict.verdict}`}>
      <p class="outcome">{verdict.verdict}</p>
      <h1>{verdict.summary}</h1>
      <dl>
        {causes.map((cause) => row("Cause", `${cause.cause}, ${cause.confidence}, ${cause.onset ? `since ${cause.onset}` : "onset unknown"}; owner: ${cause.owner}`))}
        {row("Drain", verdict.drain.length > 0 ? <code>{verdict.drain.join(",")}</code> : "nothing")}
        {causes[0] && row("Do", causes[0].action)}
        {victims.length > 0 && row("Victims", <span class="hosts">Do not drain {victims.map(hostName).join(", ")}</span>)}
        {verdict.blind.length > 0 && row("Blind", <span class="hosts">No GPU telemetry from {verdict.blind.map(hostName).join(", ")}</span>)}
        {verdict.window.from && row("Window", `${verdict.window.from} to ${verdict.window.to ?? ""}`)}
      </dl>
      {causes.map((cause) => (
        <Chain key={cause.cause + cause.part} hops={cause.chain} suspect={cause.part} />
      ))}
    </header>
  );
}

export function FindingDetail({ finding }: { finding: Finding }): JSX.Element {
  const isCause = finding.role === "root_cause";
  return (
    <section>
      <h2>
        {isCause ? "Walk-down" : "Warning, not the cause"}: {finding.headline}
      </h2>
      <Evidence citations={finding.evidence} />
      {finding.suspect_end && <p>Swap the optic in <code>{finding.suspect_end}</code> first.</p>}
      {isCause && <p><strong>To confirm:</strong> {finding.confirm}</p>}
      {isCause && <p><strong>Then:</strong> {finding.action}</p>}
    </section>
  );
}
