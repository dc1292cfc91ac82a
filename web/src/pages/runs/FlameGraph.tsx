import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Stacks } from "../../api/runs";
import { count, whole } from "../../format";

interface Frame {
  name: string;
  samples: number;
  usual: number;
  children: Map<string, Frame>;
}

// A narrower frame cannot be read or hit.
const NARROWEST = 0.004;
const DEEPEST = 100;

function treeOf(profile: Stacks, good: Stacks): Frame {
  const make = (name: string): Frame => ({ name, samples: 0, usual: 0, children: new Map() });
  const root = make("all");
  for (const [stacks, field] of [[profile, "samples"], [good, "usual"]] as const) {
    for (const [stack, samples] of Object.entries(stacks)) {
      let frame = root;
      root[field] += samples;
      for (const name of stack.split(";", DEEPEST)) {
        const child = frame.children.get(name) ?? make(name);
        frame.children.set(name, child);
        child[field] += samples;
        frame = child;
      }
    }
  }
  return root;
}

interface BranchProps {
  frame: Frame;
  whole: number;
  compared: boolean;
  onZoom: (frame: Frame) => void;
}

function Branch({ frame, whole: total, compared, onZoom }: BranchProps): JSX.Element {
  const { name, samples, usual } = frame;
  // Counts scatter by their square root.
  const grew = compared && samples - usual > 2 * Math.sqrt(samples + usual + 1);
  const children = [...frame.children.values()].filter((child) => child.samples / total >= NARROWEST).sort((a, b) => b.samples - a.samples);
  return (
    <>
      <button class={grew ? "grew" : ""} title={`${name}: ${count(samples, "sample")}${compared ? `, and ${whole(usual)} in the good run` : ""}`} onClick={() => onZoom(frame)}>
        {grew && `▲ +${whole(samples - usual)} `}
        {name}
      </button>
      <div class="callees">
        {children.map((child) => (
          <div key={child.name} style={{ width: `${(100 * child.samples) / samples}%` }}>
            <Branch frame={child} whole={total} compared={compared} onZoom={onZoom} />
          </div>
        ))}
      </div>
    </>
  );
}

/** Callers above callees. With a good run's profile, the frames that gained on it are marked. */
export function FlameGraph({ profile, good }: { profile: Stacks; good?: Stacks }): JSX.Element {
  const root = useMemo(() => treeOf(profile, good ?? {}), [profile, good]);
  const [zoomed, zoom] = useState<Frame>();
  const top = zoomed ?? root;
  if (root.samples === 0) return <p class="empty">It used no CPU while it was watched.</p>;
  return (
    <>
      <div class="flame" role="group" aria-label="Flame graph">
        <Branch frame={top} whole={top.samples} compared={root.usual > 0} onZoom={(frame) => zoom(frame === top ? undefined : frame)} />
      </div>
      <p class="faint">
        {count(root.samples, "sample")}
        {root.usual > 0 && `, against ${whole(root.usual)} in the good run; ▲ marks what gained`}. Choose a frame to widen it, and again to go back.
      </p>
    </>
  );
}
