// The web interface of `walkdown serve`. Each view is a page with a URL of its own, and links are plain links.
import { render, type JSX } from "preact";
import "./style.css";
import "./app/app.css";
import { Shell, useTitle } from "./app/Shell";
import { pagePath } from "./app/urls";
import { ExplainPage } from "./pages/Explain";
import { FleetPage } from "./pages/Fleet";
import { HistoryPage } from "./pages/History";
import { IncidentPage } from "./pages/Incident";
import { IncidentsPage } from "./pages/Incidents";
import { JobPage } from "./pages/Job";
import { LivePage } from "./pages/Live";
import { PartPage } from "./pages/Part";
import { RemediationPage } from "./pages/Remediation";
import { RunPage } from "./pages/Run";
import { RunsPage } from "./pages/Runs";
import { SearchPage } from "./pages/Search";
import { StoragePage } from "./pages/Storage";
import { TopologyPage } from "./pages/Topology";

const PAGES = new Map<string, () => JSX.Element>([
  ["", FleetPage],
  ["fleet", FleetPage],
  ["incidents", IncidentsPage],
  ["explain", ExplainPage],
  ["history", HistoryPage],
  ["job", JobPage],
  ["live", LivePage],
  ["part", PartPage],
  ["remediation", RemediationPage],
  ["run", RunPage],
  ["runs", RunsPage],
  ["search", SearchPage],
  ["storage", StoragePage],
  ["topology", TopologyPage],
]);

function NoSuchPage(): JSX.Element {
  useTitle("No such page");
  return <h1>There is no page at this address. Choose one in the bar above.</h1>;
}

const Page = PAGES.get(pagePath()) ?? (pagePath().startsWith("incidents/") ? IncidentPage : NoSuchPage);
const root = document.getElementById("app");
if (root)
  render(
    <Shell>
      <Page />
    </Shell>,
    root,
  );
