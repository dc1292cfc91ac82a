import type { JSX } from "preact";
import { moment, nameOf } from "../format";
import type { Citation, Finding, Verdict } from "../api/verdict";
import { Chain } from "./Chain";
import { Facts, type Fact } from "./Facts";
import { PartLinks } from "./PartLink";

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

const RERUNS: Record<string, string> = {
  helps: "will help",
  helps_elsewhere: "will help, on other hardware",
  fails_again: "will not help, unless something changes",
  may_help: "may help",
};

export function causesOf(verdict: Verdict): Finding[] {
  return verdict.findings.filter((finding) => finding.role === "root_cause");
}

function causeFacts({ cause, part, confidence, onset, owner, action }: Finding, alone: boolean): Fact[] {
  const what = `${cause}${alone ? "" : ` on ${nameOf(part)}`}, ${confidence}, ${onset ? `since ${moment(onset)}` : "onset unknown"}; team: ${owner}`;
  return [
    ["Cause", what],
    ["Do", action],
  ];
}

/** The answer: what is at fault, what to drain, and what to leave alone. */
export function Answer({ verdict, Title = "h1" }: { verdict: Verdict; Title?: "h1" | "h2" }): JSX.Element {
  const causes = causesOf(verdict);
  const victims = (causes[0]?.victims ?? []).filter((host) => !verdict.drain.includes(nameOf(host)));
  const { from, to } = verdict.window;
  const facts: Fact[] = [
    ...causes.flatMap((cause) => causeFacts(cause, causes.length === 1)),
    ["Drain", verdict.drain.length > 0 ? <code>{verdict.drain.join(",")}</code> : "nothing"],
    ["Running it again", verdict.job && causes.length === 1 && RERUNS[causes[0]?.rerun ?? ""]],
    ["Missing", verdict.next_step?.missing],
    ["Get it", verdict.next_step && <code>{verdict.next_step.command}</code>],
    ["Victims", victims.length > 0 && ["Do not drain ", <PartLinks parts={victims} />]],
    ["Blind", verdict.blind.length > 0 && ["No GPU telemetry from ", <PartLinks parts={verdict.blind} />]],
    ["Window", from && to && `${moment(from)} to ${moment(to)}`],
  ];
  return (
    <div class={`answer ${verdict.verdict}`}>
      <p class="outcome">{verdict.verdict}</p>
      <Title>{verdict.summary}</Title>
      <Facts facts={facts} />
      {causes.map((cause) => (
        <Chain key={cause.cause + cause.part} hops={cause.chain} suspect={cause.part} optic={cause.suspect_end} />
      ))}
    </div>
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
      <Facts facts={[[isCause ? "Why" : "Why not", finding.why], ...(finding.grounds ?? []).map(({ aspect, holds, text }): Fact => [`${holds ? "For" : "Against"}: ${aspect}`, text])]} />
      {finding.suspect_end && <p>Swap the optic in <code>{finding.suspect_end}</code> first.</p>}
      {isCause && <p><strong>To confirm:</strong> {finding.confirm}</p>}
      {isCause && <p><strong>Then:</strong> {finding.action}</p>}
    </section>
  );
}
