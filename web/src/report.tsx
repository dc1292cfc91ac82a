// The page that `walkdown explain --html` writes.
import { render, type JSX } from "preact";
import { Answer, Evidence, FindingDetail } from "./components/Findings";
import { Changes, Limits } from "./components/Limits";
import { Timeline } from "./components/Timeline";
import type { Report } from "./model";
import "./style.css";

function Page({ verdict, times, charts }: Report): JSX.Element {
  return (
    <main>
      <Answer verdict={verdict} />
      <section>
        <h2>Over time</h2>
        <Timeline charts={charts} times={times} onset={verdict.findings[0]?.onset ?? null} />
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
    </main>
  );
}

const data = document.getElementById("data")?.textContent;
const root = document.getElementById("report");
if (data && root) render(<Page {...(JSON.parse(data) as Report)} />, root);
