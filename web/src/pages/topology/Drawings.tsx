import type { JSX } from "preact";
import { useContext, useMemo } from "preact/hooks";
import type { Link, Topology } from "../../api/views";
import { SIGNS } from "../../app/Badge";
import { PartUrls } from "../../components/PartLink";
import { nameOf, quantity, whole } from "../../format";
import { layOut, WIDTH, type Box } from "./layout";
import { accusation, shader, type Carrier, type Shade } from "./shading";

// More lines than this hide each other.
const MOST_DRAWN = 300;

interface WireProps {
  from: [number, number];
  to: [number, number];
  part: string;
  carrier: Carrier & { job: string };
  shade: Shade;
  mark?: string;
}

function Wire({ from: [x1, y1], to: [x2, y2], part, carrier, shade, mark = shade.mark }: WireProps): JSX.Element {
  const ends = { x1, y1, x2, y2 };
  const urlOf = useContext(PartUrls);
  return (
    <g class={`wire ${shade.tone} job-${carrier.job}`} onClick={() => urlOf && location.assign(urlOf(part))}>
      <title>{`${nameOf(part)}\nload ${quantity(carrier.bytes_per_second, "B/s")}, errors ${quantity(carrier.errors_per_second, "/s")}`}</title>
      <line {...ends} class="halo" stroke-width={shade.width + 6} />
      <line {...ends} stroke-width={shade.width} />
      {mark && (
        <text x={(x1 + x2) / 2} y={(y1 + y2) / 2}>
          {mark}
        </text>
      )}
    </g>
  );
}

interface DeviceProps {
  box: Box;
  name: string;
  tone: string;
  state?: "fault" | "warning" | false;
  /** Of its most notable link. A small box is filled by it, the higher the more. */
  worst?: Shade;
  onClick?: () => void;
}

function Device({ box, name: own, tone, state, worst, onClick }: DeviceProps): JSX.Element {
  const name = state ? `${SIGNS[state]} ${own}` : own;
  const filled = !box.labelled && worst && worst.tone !== "unknown" ? (box.height * worst.width) / 5 : 0;
  const fits = Math.floor(box.width / 8.5);
  return (
    <g class={`device ${tone} ${state || ""}`} onClick={onClick}>
      <title>{name}</title>
      <rect x={box.x - box.width / 2} y={box.y - box.height / 2} width={box.width} height={box.height} rx={box.labelled ? 5 : 1} />
      {filled > 0 && <path class={worst?.tone} d={`M${box.x - box.width / 2} ${box.y + box.height / 2}v${-filled}h${box.width}v${filled}z`} />}
      {box.labelled && (
        <text x={box.x} y={box.y}>
          {name.length > fits ? `…${name.slice(1 - fits)}` : name}
        </text>
      )}
    </g>
  );
}

interface FabricProps {
  topology: Topology;
  /** The most notable first. */
  links: Link[];
  shadeOf: (link: Link) => Shade;
  selected: string;
  onSelect: (device: string) => void;
}

/** The table under it says the same, and so does the work for the keyboard. */
export function Fabric({ topology, links, shadeOf, selected, onSelect }: FabricProps): JSX.Element {
  const { boxes, captions, height } = useMemo(() => layOut(topology), [topology]);
  const unplanned = new Set(topology.cabling.differences.map((difference) => difference.found));
  const fewOfJob = links.filter((link) => link.job === "yes").length <= MOST_DRAWN;
  const notable = (link: Link): boolean => shadeOf(link).mark !== "" || unplanned.has(link.part) || (fewOfJob && link.job === "yes");
  const drawn = (selected || links.length <= MOST_DRAWN ? links : links.filter(notable)).slice(0, MOST_DRAWN);
  const worst = new Map<string, Shade>();
  for (const link of topology.links) {
    const shade = shadeOf(link);
    for (const device of link.devices) if (shade.weight > (worst.get(device)?.weight ?? -Infinity)) worst.set(device, shade);
  }
  // Cables between the same two devices run side by side.
  const bundles = new Map<string, string[]>();
  for (const { devices, part } of drawn) bundles.set(devices.join(), [...(bundles.get(devices.join()) ?? []), part].sort());
  const wire = (link: Link): JSX.Element | null => {
    const [one, other] = link.devices.map((device) => boxes.get(device));
    if (!one || !other) return null;
    const bundle = bundles.get(link.devices.join()) ?? [];
    const place = (box: Box): [number, number] => [box.x + (bundle.indexOf(link.part) - (bundle.length - 1) / 2) * Math.min(26, box.width / bundle.length), box.y];
    const shade = shadeOf(link);
    return <Wire key={link.part} from={place(one)} to={place(other)} part={link.part} carrier={link} shade={shade} mark={unplanned.has(link.part) ? `≠ plan ${shade.mark}` : shade.mark} />;
  };
  return (
    <>
      <svg class={topology.job_runs ? "drawing with-job" : "drawing"} viewBox={`0 0 ${WIDTH} ${height}`} role="img" aria-label="Spines, leaves and hosts, and the links between them">
        {captions.map(({ y, text }) => (
          <text key={y} y={y} class="caption">
            {text}
          </text>
        ))}
        {drawn.map(wire).reverse()}
        {topology.devices.map(({ part, job, incident }) => {
          const box = boxes.get(part);
          return box && <Device key={part} box={box} name={nameOf(part)} state={incident !== null && accusation(topology.incidents, incident).state} worst={worst.get(part)} tone={`job-${job} ${part === selected ? "selected" : ""}`} onClick={() => onSelect(part === selected ? "" : part)} />;
        })}
      </svg>
      {links.length > drawn.length && (
        <p class="faint">
          {drawn.length} of {whole(links.length)} links are drawn: those that stand out. Each box is filled by its worst link. Choose a device to see its own.
        </p>
      )}
      {topology.devices.length > boxes.size && <p class="faint">Switches with no known cable are left out: {whole(topology.devices.length - boxes.size)}.</p>}
    </>
  );
}

/** Each GPU's NVLinks together, as one line to the fabric between them. */
export function Nvlinks({ topology: { nvlinks: gpus, incidents }, byErrors }: { topology: Topology; byErrors: boolean }): JSX.Element {
  const shadeOf = shader(gpus, byErrors, incidents);
  const pitch = WIDTH / gpus.length;
  return (
    <svg class="drawing" viewBox={`0 0 ${WIDTH} 150`} role="img" aria-label="The host's GPUs and their NVLinks">
      {gpus.map((gpu, i) => {
        const x = (i + 0.5) * pitch;
        const shade = shadeOf({ ...gpu, up: gpu.down.length === 0 });
        const rate = byErrors ? quantity(gpu.errors_per_second, "/s") : quantity(gpu.bytes_per_second, "B/s");
        const mark = gpu.down.length > 0 ? `✕ ${gpu.down.length} down` : gpu.incident === null ? rate : shade.mark;
        return [
          <Wire key={gpu.part} from={[x, 20]} to={[x, 130]} part={gpu.part} carrier={gpu} shade={shade} mark={mark} />,
          <Device key={i} box={{ x, y: 130, width: Math.min(150, pitch - 4), height: 34, labelled: true }} name={`GPU ${gpu.index ?? i}`} tone={`job-${gpu.job}`} state={gpu.incident !== null && accusation(incidents, gpu.incident).state} />,
        ];
      })}
      <Device box={{ x: WIDTH / 2, y: 20, width: WIDTH - pitch + 150, height: 30, labelled: true }} name="NVLink fabric" tone="" />
    </svg>
  );
}
