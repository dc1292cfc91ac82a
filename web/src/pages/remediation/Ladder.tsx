// The orders that concern every plan. They have a form of their own, so that no other order holds up a step down.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Remediation, Stage } from "../../api/remediation";
import { Choice } from "../../app/Choice";
import { NameField, NO_DEFAULT, OrderForm, type Fields, type Order } from "../../app/OrderForm";
import { post } from "../../app/requests";

const DOES: Record<Stage, string> = {
  "dry-run": "change nothing",
  cordon: "stop new work on faulty nodes",
  drain: "stop new work on faulty nodes, and evict work from them",
  repair: "take faulty nodes out of service, reset or reboot them, and return them",
};
const STAGES = Object.keys(DOES) as Stage[];

export function Ladder({ status: { stage, breaker }, onSent }: { status: Remediation; onSent: () => Promise<void> }): JSX.Element {
  // A choice lapses when the stage in force changes.
  const [choice, choose] = useState<{ from: Stage; to: Stage }>();
  if (choice && choice.from !== stage) choose(undefined);
  const shown = choice?.from === stage ? choice.to : stage;
  const orderOf = (verb: string, fields: Fields): Order => {
    const wanted = fields.stage as Stage;
    const send = (): Promise<Response> => post(`api/v1/remediation/${verb}`, fields);
    if (verb !== "arm" || STAGES.indexOf(wanted) <= STAGES.indexOf(stage)) return { send };
    return { send, confirm: { question: `Arm the ${wanted} stage? walkdown will then ${DOES[wanted]}.`, button: `Arm ${wanted}` } };
  };
  return (
    <>
      <h2>Stage and breaker</h2>
      <OrderForm label="Stage and breaker" orderOf={orderOf} onSent={onSent}>
        {NO_DEFAULT}
        <div class="controls">
          <NameField />
          <label>
            Comment <input name="comment" />
          </label>
          <Choice label="Stage" name="stage" value={shown} options={STAGES.map((one) => [one, one])} onChange={(to) => choose({ from: stage, to: to as Stage })} />
          <button value="arm" disabled={shown === stage}>
            Arm
          </button>
          <button value="reset-breaker" disabled={!breaker.tripped || breaker.cannot_reset !== null}>
            Reset the breaker
          </button>
        </div>
      </OrderForm>
    </>
  );
}
