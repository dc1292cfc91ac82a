import type { JSX } from "preact";
import type { FleetHost, Health } from "../../api/views";
import { Badge, SIGNS } from "../../app/Badge";
import { useFirst } from "../../app/Table";
import { partUrl, useParameter } from "../../app/urls";
import { PartLink, PartLinks } from "../../components/PartLink";
import { moment, nameOf, quantity, whole } from "../../format";

const STATES = Object.keys(SIGNS) as Health[];
const BY_NAME = new Intl.Collator("en", { numeric: true });

/** A host that answers while one of its GPUs does not is not in order. */
function stateOf(host: FleetHost): Health {
  return host.state === "ok" && host.gpus.some((gpu) => gpu.state === "blind") ? "blind" : host.state;
}

function Gpu({ gpu }: { gpu: FleetHost["gpus"][number] }): JSX.Element {
  const told = `GPU ${gpu.index ?? nameOf(gpu.part)}: ${gpu.state}, utilisation ${quantity(gpu.utilisation, "ratio")}, temperature ${quantity(gpu.celsius, "°C")}`;
  // The host's own page lists them, so they are no stops for the keyboard.
  return (
    <a class={`gpu ${gpu.state}`} href={partUrl(gpu.part)} title={told} aria-label={told} tabIndex={-1}>
      {gpu.state === "ok" && gpu.utilisation !== null ? whole(100 * gpu.utilisation) : SIGNS[gpu.state]}
    </a>
  );
}

function Card({ host }: { host: FleetHost }): JSX.Element {
  const state = stateOf(host);
  const badge = <Badge state={state}>{state === host.state ? state : "partly blind"}</Badge>;
  return (
    <li class={state}>
      <div>
        <strong>
          <PartLink part={host.part} />
        </strong>
        {host.incident === null ? badge : <a href={`incidents/${host.incident}`}>{badge}</a>}
      </div>
      <div class="gpus">
        {host.gpus.map((gpu) => (
          <Gpu key={gpu.part} gpu={gpu} />
        ))}
      </div>
      <small>
        {host.state === "blind" && (host.heard ? `Last data ${moment(host.heard)}. ` : "No data has arrived. ")}
        {host.jobs.length > 0 ? <PartLinks parts={host.jobs} /> : "no job"}
      </small>
    </li>
  );
}

/** The worst first. */
export function Hosts({ hosts }: { hosts: FleetHost[] }): JSX.Element {
  const [only, setOnly] = useParameter("state");
  const [named, setNamed] = useParameter("host");
  const matching = hosts
    .map((host) => ({ host, rank: STATES.indexOf(stateOf(host)) }))
    .filter(({ host, rank }) => (!only || STATES[rank] === only) && nameOf(host.part).includes(named.toLowerCase()))
    .sort((a, b) => a.rank - b.rank || BY_NAME.compare(a.host.part, b.host.part));
  const [shown, more] = useFirst(matching, 96);
  return (
    <>
      <h2>Hosts</h2>
      <div class="controls">
        <label>
          Name <input type="search" value={named} onInput={(event) => setNamed(event.currentTarget.value)} />
        </label>
        {STATES.map((state) => [state, hosts.filter((host) => stateOf(host) === state).length] as const)
          .filter(([state, total]) => total > 0 || state === only)
          .map(([state, total]) => (
            <button key={state} aria-pressed={state === only} onClick={() => setOnly(state === only ? "" : state)}>
              <Badge state={state}>
                {whole(total)} {state}
              </Badge>
            </button>
          ))}
        <span class="faint">A GPU shows its utilisation in percent, or {SIGNS.idle} when idle.</span>
      </div>
      {shown.length === 0 && <p class="empty">No host matches.</p>}
      <ul class="cards" aria-label="Hosts">
        {shown.map(({ host }) => (
          <Card key={host.part} host={host} />
        ))}
      </ul>
      {more}
    </>
  );
}
