import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Optic, Part } from "../api/views";
import { Badge } from "../app/Badge";
import { useDocument } from "../app/requests";
import { useTitle } from "../app/Shell";
import { Loaded } from "../app/Status";
import { Table } from "../app/Table";
import { parameter, parameters, partUrl, url, type Query } from "../app/urls";
import { Chain } from "../components/Chain";
import { Facts, type Fact } from "../components/Facts";
import { Evidence } from "../components/Findings";
import { PartLink, PartLinks, PartUrls } from "../components/PartLink";
import { ChartGrid } from "../components/Timeline";
import { kindOf, nameOf } from "../format";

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

function questionAbout({ part, identity }: Part): Query | null {
  const kind = kindOf(part);
  if (kind === "gpu" || kind === "port") return { [kind]: part };
  return identity.host === undefined ? null : { host: identity.host };
}

function Detail({ part, context }: { part: Part; context: Query }): JSX.Element {
  const question = context.upload ? null : questionAbout(part);
  const device = part.identity.host ?? part.identity.switch;
  return (
    <>
      <div class="controls heading">
        <h1 >{part.name}</h1>
        {question && (
          <a class="button primary" href={url("explain", { ...question, from: context.from, to: context.to })}>
            Explain
          </a>
        )}
        {device && !context.upload && <a href={url("topology", { device: `${part.identity.host ? "host" : "switch"}/${device}` })}>topology</a>}
        {context.incident && (
          <span>
            as it was in <a href={`incidents/${encodeURIComponent(context.incident)}`}>incident {context.incident}</a>; <a href={partUrl(part.part)}>see it now</a>
          </span>
        )}
      </div>
      <Facts facts={factsOf(part)} />
      {part.chain.length > 1 && <Chain hops={part.chain} here={part.part} />}
      {part.optics.length > 0 && <Optics optics={part.optics} />}
      <h2>Against its peers</h2>
      <ChartGrid charts={part.charts} times={part.times} />
      {part.evidence.length > 0 && <h2>How the chain is known</h2>}
      {part.evidence.length > 0 && <Evidence citations={part.evidence} />}
    </>
  );
}

export function PartPage(): JSX.Element {
  const id = parameter("id");
  const context = parameters("incident", "job", "upload", "from", "to");
  const answer = useDocument<Part>(url("api/v1/part", { part: id, ...context }), context.incident || context.upload ? 0 : 15);
  useTitle(id);
  return (
    <PartUrls.Provider value={(part) => partUrl(part, context)}>
      <Loaded answer={answer}>{(part) => <Detail part={part} context={context} />}</Loaded>
    </PartUrls.Provider>
  );
}
