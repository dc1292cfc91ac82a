// The page that `walkdown history --html` writes.
import { render } from "preact";
import type { History } from "./api/history";
import "./style.css";
import "./app/app.css";
import { HistoryView } from "./pages/history/HistoryView";
import { applyTheme } from "./theme";

const data = document.getElementById("data")?.textContent;
const root = document.getElementById("report");
if (data && root) {
  applyTheme("system");
  render(
    <main>
      <HistoryView history={JSON.parse(data) as History} />
    </main>,
    root,
  );
}
