import type { JSX } from "preact";
import type { History } from "../api/history";
import { Choice } from "../app/Choice";
import { FileButtons } from "../app/Downloads";
import { useDocument } from "../app/requests";
import { useTitle } from "../app/Shell";
import { Loaded } from "../app/Status";
import { parameter, parameters, partUrl, url, useParameter } from "../app/urls";
import { PartUrls } from "../components/PartLink";
import { HistoryView } from "./history/HistoryView";

const FILTERS = ["user", "account", "partition", "host"];
const PERIODS: [string, string][] = [
  ["now-1d", "the last day"],
  ["now-7d", "the last week"],
  ["", "the last 28 days"],
];

export function HistoryPage(): JSX.Element {
  const [from, setFrom] = useParameter("from");
  const question = { from, ...parameters("to", "cause", ...FILTERS) };
  const path = (format: string): string => url("api/v1/history", { ...question, format });
  const answer = useDocument<History>(path("page"));
  const name = ["history", ...["cause", ...FILTERS].map(parameter)].filter(Boolean).join("-");
  useTitle("History");
  return (
    <PartUrls.Provider value={(part) => partUrl(part)}>
      <div class="controls">
        <form class="controls" action="history">
          <Choice label="Period" name="from" value={from} options={PERIODS} onChange={setFrom} />
          {["to", "cause"].map((name) => parameter(name) && <input key={name} type="hidden" name={name} value={parameter(name)} />)}
          {FILTERS.map((name) => (
            <label key={name}>
              {name} <input name={name} size={10} defaultValue={parameter(name)} />
            </label>
          ))}
          <button>Filter</button>
        </form>
        <FileButtons
          files={[
            { title: "CSV", path: path("csv"), name: `${name}.csv` },
            { title: "Report", path: path("html"), name: `${name}.html` },
          ]}
        />
      </div>
      <Loaded answer={answer}>{(history) => <HistoryView history={history} />}</Loaded>
    </PartUrls.Provider>
  );
}
