// Where each device is drawn: hosts at the bottom, and each switch one row above the nearest host.
import type { Topology } from "../../api/views";
import { kindOf, whole } from "../../format";

export const WIDTH = 1400;
const MOST_LABELLED = 14;
const SMALL_IN_A_ROW = 90;
const TIER_GAP = 110;

export interface Box {
  /** Of its centre. */
  x: number;
  y: number;
  width: number;
  height: number;
  labelled: boolean;
}

export interface Layout {
  boxes: Map<string, Box>;
  /** Over each tier whose boxes are too small for their names. */
  captions: { y: number; text: string }[];
  height: number;
}

const BY_NAME = new Intl.Collator("en", { numeric: true });

function tiersOf({ devices, links }: Topology): string[][] {
  const neighbours = new Map(devices.map(({ part }) => [part, new Set<string>()]));
  for (const { devices: [one = "", other = ""] } of links) {
    neighbours.get(one)?.add(other);
    neighbours.get(other)?.add(one);
  }
  const names = [...neighbours.keys()].sort(BY_NAME.compare);
  const tiers = [names.filter((name) => kindOf(name) === "host")];
  // A switch with no known cable has no tier.
  let unplaced = names.filter((name) => kindOf(name) !== "host" && neighbours.get(name)?.size !== 0);
  while (unplaced.length > 0) {
    const below = new Set(tiers[tiers.length - 1]);
    const reached = new Set(unplaced.filter((name) => [...(neighbours.get(name) ?? [])].some((other) => below.has(other))));
    tiers.push(reached.size > 0 ? [...reached] : unplaced);
    unplaced = reached.size > 0 ? unplaced.filter((name) => !reached.has(name)) : [];
  }
  // Hosts stand under their first leaf.
  const leaves = new Map(tiers[1]?.map((leaf, i) => [leaf, i]));
  const under = new Map(tiers[0]?.map((host) => [host, Math.min(leaves.size, ...[...(neighbours.get(host) ?? [])].map((leaf) => leaves.get(leaf) ?? leaves.size))]));
  tiers[0]?.sort((a, b) => (under.get(a) ?? 0) - (under.get(b) ?? 0));
  return tiers.filter((tier) => tier.length > 0).reverse();
}

export function layOut(topology: Topology): Layout {
  const boxes = new Map<string, Box>();
  const captions: Layout["captions"] = [];
  let top = 6;
  for (const tier of tiersOf(topology)) {
    const labelled = tier.length <= MOST_LABELLED;
    if (!labelled) {
      captions.push({ y: top + 6, text: `${whole(tier.length)} ${kindOf(tier[0] ?? "") === "host" ? "hosts" : "switches"}` });
      top += 20;
    }
    const columns = Math.min(tier.length, SMALL_IN_A_ROW);
    const pitch = WIDTH / columns;
    const height = labelled ? 34 : 11;
    const width = Math.min(labelled ? 150 : 24, pitch - 4);
    tier.forEach((part, i) => boxes.set(part, { x: ((i % columns) + 0.5) * pitch, y: top + height / 2 + Math.floor(i / columns) * (height + 4), width, height, labelled }));
    top += Math.ceil(tier.length / columns) * (height + 4) + TIER_GAP;
  }
  return { boxes, captions, height: Math.max(top - TIER_GAP + 6, 0) };
}
