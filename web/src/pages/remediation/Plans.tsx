import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Plan } from "../../api/remediation";
import { Badge } from "../../app/Badge";
import { NameField, NO_DEFAULT, OrderForm, type Fields, type Order } from "../../app/OrderForm";
import { post, Refusal } from "../../app/requests";
import { Table } from "../../app/Table";
import { url } from "../../app/urls";
import { PartLink } from "../../components/PartLink";
import { words } from "../../format";

/** One that has left the server's lists is `gone`. */
type Row = Plan & { gone?: true };

const APPLIES: Record<string, (plan: Plan) => boolean> = {
  approve: ({ needs_approval, ended }) => needs_approval !== null && !ended,
  retry: ({ phase, ended }) => phase === "escalated" || ended !== null,
  return: ({ cordoned, ended, phase }) => cordoned !== null && !ended && phase !== "returning",
  cancel: ({ ended }) => !ended,
};

function orderOn(plan: Plan, verb: string, fields: Fields): Order {
  const { id, host, cordoned, faults, needs_approval } = plan;
  const send = (): Promise<Response> => post(`api/v1/remediation/plans/${id}/${verb}`, { ...fields, deed: needs_approval ?? undefined });
  const about = faults.map(({ cause }) => cause).join(", ");
  if (verb === "return") return { send, confirm: { question: `Return ${host} to service untested? Plan ${id} took it out for ${about}.`, button: `Return ${host}` } };
  if (verb !== "cancel") return { send };
  const left = cordoned ? "stays out of service, and nothing repairs it" : "stays in service";
  return { send, confirm: { question: `Cancel plan ${id}, for ${about}? Then ${host} ${left}.`, button: `Cancel the plan for ${host}` } };
}

/** While the pointer is over them, rows neither leave nor change places. */
function useSteadyRows(plans: Plan[]): [Row[], JSX.HTMLAttributes<HTMLDivElement>] {
  const [held, hold] = useState(false);
  const last = useRef<Row[]>([]);
  const kept = (held ? last.current : []).map((row): Row => plans.find(({ id }) => id === row.id) ?? { ...row, gone: true });
  last.current = [...kept, ...plans.filter(({ id }) => !kept.some((row) => row.id === id)).sort((a, b) => a.id - b.id)];
  return [last.current, { onPointerEnter: () => hold(true), onPointerLeave: () => hold(false) }];
}

function Progress({ plan: { gone, outcome, phase, reached } }: { plan: Row }): JSX.Element {
  if (gone) return <>ended</>;
  if (outcome) return <Badge state="fault">{words(outcome)}</Badge>;
  return phase === "escalated" ? <Badge state="fault">escalated</Badge> : <>{reached}</>;
}

function whyOf({ gone, ended, why }: Row): string {
  if (gone) return "The ledger says how it ended.";
  return ended ? `The fault is still there, and no plan is repairing it${why ? `: ${why}` : "."}` : (why ?? "");
}

export function Plans({ plans, empty, onSent }: { plans: Plan[]; empty: string; onSent: () => Promise<void> }): JSX.Element {
  const [rows, holding] = useSteadyRows(plans);
  const orderOf = (value: string, fields: Fields): Order => {
    const [id, verb = ""] = value.split(" ");
    const plan = plans.find((one) => String(one.id) === id);
    return plan ? orderOn(plan, verb, fields) : { send: () => Promise.reject(new Refusal(`plan ${id} has ended`)) };
  };
  const buttons = (plan: Row): JSX.Element[] =>
    Object.entries(APPLIES).map(([verb, applies]) => (
      <button key={verb} value={`${plan.id} ${verb}`} aria-label={`${verb} plan ${plan.id}`} disabled={plan.gone || !applies(plan)}>
        {verb}
      </button>
    ));
  return (
    <>
      <h2>Plans</h2>
      <OrderForm label="Plans" orderOf={orderOf} onSent={onSent}>
        {NO_DEFAULT}
        {rows.some((plan) => !plan.dry_run) && (
          <div class="controls">
            <NameField />
            <label>
              Comment <input name="comment" />
            </label>
          </div>
        )}
        <div {...holding}>
          <Table
            label="Plans"
            class="plans"
            rows={rows}
            empty={empty}
            columns={[
              { title: "Plan", cell: ({ id, dry_run }) => <a href={url("remediation", { plan: id })}>{dry_run ? `${id}, dry run` : id}</a> },
              { title: "Host", cell: ({ host }) => host && <PartLink part={`host/${host}`} /> },
              { title: "Faults", cell: ({ faults }) => faults.map(({ cause, incident }, i) => <div key={i}>{incident ? <a href={`incidents/${incident}`}>{cause}</a> : cause}</div>) },
              { title: "Reached", cell: (plan) => <Progress plan={plan} /> },
              { title: "Why it waits", cell: (plan) => <span class="prose">{whyOf(plan)}</span> },
              { title: "Orders", cell: (plan) => !plan.dry_run && <span class="orders">{buttons(plan)}</span> },
            ]}
          />
        </div>
      </OrderForm>
    </>
  );
}
