// The page that `walkdown explain --html` writes.
import { render } from "preact";
import type { Report } from "./api/verdict";
import { Timeline } from "./components/Timeline";
import { VerdictView } from "./components/VerdictView";
import "./style.css";
import { applyTheme } from "./theme";

const data = document.getElementById("data")?.textContent;
const root = document.getElementById("report");
if (data && root) {
  const { verdict, times, charts } = JSON.parse(data) as Omit<Report, "schema">;
  applyTheme("system");
  render(
    <main>
      <VerdictView verdict={verdict}>
        <Timeline charts={charts} times={times} onset={verdict.findings[0]?.onset} />
      </VerdictView>
    </main>,
    root,
  );
}
