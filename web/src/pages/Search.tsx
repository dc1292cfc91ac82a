import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import type { Search } from "../api/views";
import { useDocument } from "../app/requests";
import { useTitle } from "../app/Shell";
import { Loaded } from "../app/Status";
import { Table } from "../app/Table";
import { parameter, partUrl, url } from "../app/urls";
import { kindOf, nameOf, whole, words } from "../format";

export function SearchPage(): JSX.Element {
  const typed = parameter("q");
  const answer = useDocument<Search>(url("api/v1/search", { q: typed }));
  useTitle(`Search for ${typed}`);
  useEffect(() => {
    const [only, another] = answer.data?.results.filter((result) => result.exact) ?? [];
    const [, kind, id] = /^\s*(incident|plan)[ /#]*(\d+)\s*$/i.exec(typed) ?? [];
    if (kind) location.replace(kind.toLowerCase() === "plan" ? url("remediation", { plan: id }) : `incidents/${id}`);
    else if (only && !another) location.replace(partUrl(only.part, { upload: only.upload }));
  }, [answer.data]);
  return (
    <>
      <h1>Search for “{typed}”</h1>
      <Loaded answer={answer}>
        {({ found, results }) => (
          <>
            <Table
              label="Results"
              rows={results}
              first={results.length}
              empty="Nothing matches. A job that is over a week old is found by its whole id, and a port is written leaf01:swp3."
              columns={[
                { title: "Kind", cell: (result) => words(kindOf(result.part)) },
                { title: "Name", cell: ({ part, upload }) => <a href={partUrl(part, { upload })}>{nameOf(part)}</a> },
                { title: "Detail", cell: (result) => result.detail },
              ]}
            />
            {found > results.length && <p class="faint">{whole(found - results.length)} more match. Type more of the name.</p>}
          </>
        )}
      </Loaded>
    </>
  );
}
