import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Incident, Incidents } from "../api/verdict";
import type { Optic, Part } from "../api/views";
import { Badge } from "../app/Badge";
import { ContextNote } from "../app/ContextNote";
import { useDocument } from "../app/requests";
import { useTitle } from "../app/Shell";
import { Loaded } from "../app/Status";
import { Table } from "../app/Table";
import { pageContext, parameter, partUrl, url, type Query } from "../app/urls";
import { Chain } from "../components/Chain";
import { Facts, type Fact } from "../components/Facts";
import { Evidence } from "../components/Findings";
import { PartLink, PartLinks, PartUrls } from "../components/PartLink";
import { ChartGrid } from "../components/Timeline";
import { kindOf, moment, nameOf } from "../format";
import { IncidentTable } from "./Incidents";

function Level({ power: { lanes_dbm, floor_dbm }, lane }: { power: Optic["transmit"]; lane: number }): JSX.Element {
  const dbm = lanes_dbm[lane];
  if (dbm === undefined) return <>no reading</>;
  const reads = `${dbm.toFixed(1)} dBm`;
  return floor_dbm !== null && dbm < floor_dbm ? <Badge state="fault">{`${reads}, under ${floor_dbm.toFixed(1)}`}</Badge> : <>{reads}</>;
}

function Optics({ optics }: { optics: Optic[] }): JSX.Element {
  const section = useRef<HTMLElement>(null);
  useEffect(() => {
    if (location.hash === "#optics") section.current?.focus();
  }, []);
  return (
    <section ref={section} id="optics" class="halves" tabIndex={-1} aria-label="Optics">
      {optics.map(({ part, serial, transmit, receive }) => (
        <div key={part}>
          <h2>
            The optic in <PartLink part={part} /> {serial && <small>serial {serial}</small>}
          </h2>
          <Table
            label={`The optic in ${nameOf(part)}`}
            rows={[...Array(Math.max(transmit.lanes_dbm.length, receive.lanes_dbm.length)).keys()]}
            empty="No source reports its power. Run the agent there, or ethtool -m."
            columns={[
              { title: "Lane", cell: (lane) => lane + 1 },
              { title: "Transmit", numeric: true, cell: (lane) => <Level power={transmit} lane={lane} /> },
              { title: "Receive", numeric: true, cell: (lane) => <Level power={receive} lane={lane} /> },
            ]}
          />
        </div>
      ))}
    </section>
  );
}

function factsOf({ part, identity, children, jobs, ranks }: Part): Fact[] {
  const device = identity.host === undefined ? identity.switch && `switch/${identity.switch}` : `host/${identity.host}`;
  const links = (parts: string[]): JSX.Element | false => parts.length > 0 && <PartLinks parts={parts} />;
  return [
    ["Id", <code>{part}</code>],
    ["In", device && device !== part && <PartLink part={device} />],
    ["Model", identity.model],
    ["PCI", identity.pci],
    ["Interface", identity.netdev],
    ["Process", identity.pid],
    ["Addresses", identity.addresses?.join(", ")],
    ...Object.entries(identity.properties ?? {}),
    ["Jobs", links(jobs.map((job) => job.part))],
    ["Ranks", links(ranks.map((rank) => rank.part))],
    ...[...new Set(children.map(kindOf))].map((kind): Fact => [`Its ${kind}s`, links(children.filter((child) => kindOf(child) === kind))]),
  ];
}

/** An incident's or an upload's own verdict, or else a fresh one on this part, in the same job and time. */
function questionAbout({ part, identity }: Part, context: Query): Query | null {
  if (context.incident || context.upload) return context;
  const kind = kindOf(part);
  const device = identity.host ?? identity.switch;
  if (kind === "gpu" || kind === "port") return { ...context, [kind]: part };
  if (kind === "link") return { ...context, port: nameOf(part).split("~")[0] };
  if (kind === "rank") return { ...context, job: nameOf(part).replace(/\/\d+$/, "") };
  return device ? { ...context, host: device } : null;
}

function State({ incidents }: { incidents: Incident[] }): JSX.Element {
  const open = incidents.filter(({ state }) => state === "open");
  const gravest = open.find(({ role }) => role === "root_cause") ?? open[0];
  if (!gravest) return <span class="faint">no incident is open on it</span>;
  return (
    <a href={`incidents/${gravest.id}`}>
      <Badge state={gravest.role === "warning" ? "warning" : "fault"}>
        {gravest.cause}, incident {gravest.id}
      </Badge>
    </a>
  );
}

function Links({ part, context }: { part: Part; context: Query }): JSX.Element {
  const question = questionAbout(part, context);
  const { host, switch: device } = part.identity;
  const place = { device: host ? `host/${host}` : device && `switch/${device}`, at: part.at ?? context.to, job: context.job, incident: context.incident };
  return (
    <>
      {question && (
        <a class="button primary" href={url("explain", question)}>
          Explain
        </a>
      )}
      {!context.upload && <a href={url("topology", place)}>topology</a>}
    </>
  );
}

function Detail({ part }: { part: Part }): JSX.Element {
  const { from, to } = part.window;
  return (
    <>
      {part.optics.length > 0 && <Optics optics={part.optics} />}
      <h2>Events {from && to && <small>{`${moment(from)} to ${moment(to)}`}</small>}</h2>
      <Table
        label="Events"
        rows={part.events}
        first={5}
        empty="No log names it in this time."
        columns={[
          { title: "Time", cell: ({ time }) => (time ? moment(time) : "undated") },
          {
            title: "Event",
            cell: ({ text, source }) => (
              <span class="prose">
                {text}
                <code class="source">{source}</code>
              </span>
            ),
          },
        ]}
      />
      <h2>Against its peers</h2>
      <ChartGrid charts={part.charts} times={part.times} />
      {part.evidence.length > 0 && <h2>How the chain is known</h2>}
      {part.evidence.length > 0 && <Evidence citations={part.evidence} />}
    </>
  );
}

export function PartPage(): JSX.Element {
  const id = parameter("id");
  const context = pageContext();
  const answer = useDocument<Part>(url("api/v1/part", { part: id, ...context }), context.incident || context.upload || context.to ? 0 : 15);
  // They outlast the part's samples. An upload has none.
  const past = useDocument<Incidents>(context.upload ? null : url("api/v1/incidents", { part: answer.data?.part ?? id, role: "all" }), 15);
  const part = answer.data;
  useTitle(id);
  return (
    <PartUrls.Provider value={(other) => partUrl(other, context)}>
      {(part || answer.failure) && (
        <div class="controls heading">
          <h1>{part?.name ?? id}</h1>
          {past.data && <State incidents={past.data.incidents} />}
          {part && <Links part={part} context={context} />}
          <ContextNote context={context} now={partUrl(id)} />
        </div>
      )}
      {part && <Facts facts={factsOf(part)} />}
      {part && part.chain.length > 1 && <Chain hops={part.chain} here={part.part} />}
      {past.data && <h2>Incidents</h2>}
      {past.data && <IncidentTable incidents={past.data.incidents} first={5} empty="No incident has named this part." />}
      {past.failure && !answer.failure && <Loaded answer={past}>{() => null}</Loaded>}
      <Loaded answer={answer}>{(loaded) => <Detail part={loaded} />}</Loaded>
    </PartUrls.Provider>
  );
}
