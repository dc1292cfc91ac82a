import type { ComponentChildren, JSX } from "preact";
import type { Verdict } from "../api/verdict";
import { Answer, Evidence, FindingDetail } from "./Findings";
import { Attempts, Errors } from "./JobFailure";
import { Changes, Limits } from "./Limits";
import { Slowdown } from "./Slowdown";

/** What a page on a verdict or on a job begins with. */
export function Lead({ verdict, Title }: { verdict: Verdict; Title?: "h2" }): JSX.Element {
  return (
    <>
      <Answer verdict={verdict} Title={Title} />
      <Errors errors={verdict.errors} />
      <Attempts verdict={verdict} />
      <Slowdown verdict={verdict} />
    </>
  );
}

/** A whole verdict, for the report and the web interface alike. Its children are the charts. */
export function VerdictView({ verdict, children }: { verdict: Verdict; children: ComponentChildren }): JSX.Element {
  return (
    <>
      <Lead verdict={verdict} />
      <section>
        <h2>Over time</h2>
        {children}
      </section>
      {verdict.verdict !== "fault" && verdict.symptoms.length > 0 && (
        <section>
          <h2>Symptom</h2>
          <Evidence citations={verdict.symptoms} />
        </section>
      )}
      {verdict.findings.map((finding, i) => (
        <FindingDetail key={i} finding={finding} />
      ))}
      {verdict.changes && <Changes changes={verdict.changes} />}
      <Limits verdict={verdict} />
    </>
  );
}
