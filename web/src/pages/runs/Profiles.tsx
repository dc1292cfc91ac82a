import type { JSX } from "preact";
import type { Profiles, Stacks } from "../../api/runs";
import { Choice } from "../../app/Choice";
import { FileButtons } from "../../app/Downloads";
import { useDocument } from "../../app/requests";
import { Section } from "../../app/Section";
import { Loaded } from "../../app/Status";
import { url, useParameter, type Query } from "../../app/urls";
import { moment } from "../../format";
import { FlameGraph } from "./FlameGraph";

function Drawn({ path }: { path: string }): JSX.Element {
  return <Loaded answer={useDocument<Stacks>(url(path, { format: "json" }))}>{(stacks) => <FlameGraph profile={stacks} />}</Loaded>;
}

/** Those that agents took of a `job`, or of a `ci_run`. */
export function JobProfiles({ of }: { of: Query }): JSX.Element {
  const answer = useDocument<Profiles>(url("api/v1/profiles", of), 15);
  const [chosen, choose] = useParameter("profile");
  return (
    <Section id="profiles" title="Profiles">
      <Loaded answer={answer}>
        {({ profiles }) => {
          const shown = profiles.find(({ id }) => id === chosen) ?? profiles[0];
          if (!shown) return <p class="empty">No profile is stored. While a job has an incident, the agent on the suspect host takes one.</p>;
          const path = `api/v1/profiles/${shown.id}`;
          const raw = { title: shown.folded ? "Folded stacks" : "The profiler's file", path, name: `${shown.id}.${shown.folded ? "folded" : "raw"}` };
          return (
            <>
              <div class="controls">
                <Choice label="Taken" value={shown.id} options={profiles.map(({ id, host, time }) => [id, `${moment(time)} on ${host}`] as const)} onChange={choose} />
                <FileButtons files={shown.folded ? [raw, { title: "pprof", path: url(path, { format: "pprof" }), name: `${shown.id}.pb.gz` }] : [raw]} />
              </div>
              {shown.folded && <Drawn key={path} path={path} />}
            </>
          );
        }}
      </Loaded>
    </Section>
  );
}
