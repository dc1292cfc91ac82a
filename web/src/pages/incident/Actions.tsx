import type { JSX } from "preact";
import type { Incident } from "../../api/verdict";
import { NameField, NO_DEFAULT, OrderForm, type Fields, type Order } from "../../app/OrderForm";
import { post } from "../../app/requests";
import { moment, nameOf } from "../../format";

function orderOn({ id, cause, part }: Incident, verb: string, { for: lasts, ...who }: Fields): Order {
  const [action, undo] = verb.split(" ");
  const send = (): Promise<Response> => post(`api/v1/incidents/${id}/${action}`, { ...who, for: undo ? "0s" : lasts });
  if (action !== "resolve") return { send };
  return { send, confirm: { question: `Resolve incident ${id}, ${cause} on ${nameOf(part)}? Its alert ends, and remediation treats the fault as ended.`, button: `Resolve incident ${id}` } };
}

/** Each button keeps its place, whether or not it applies. */
export function Actions({ incident, onDone }: { incident: Incident; onDone: () => Promise<void> }): JSX.Element {
  const { state, resolved_by_hand, acknowledged, silenced } = incident;
  const open = state === "open";
  const buttons: [string, string, boolean][] = [
    ["acknowledge", "Acknowledge", open],
    ["acknowledge undo", "Unacknowledge", open && acknowledged !== null],
    ["silence", "Silence", open],
    ["silence undo", "Unsilence", open && silenced !== null],
    ["resolve", "Resolve", open],
    ["reopen", "Reopen", resolved_by_hand],
  ];
  const claims = [acknowledged && `Acknowledged by ${acknowledged.owner} until ${moment(acknowledged.until)}.`, silenced && `Silenced by ${silenced.owner} until ${moment(silenced.until)}.`];
  return (
    <>
      <details class="actions">
        <summary>Acknowledge, silence, resolve or reopen</summary>
        <OrderForm label="Orders" orderOf={(verb, fields) => orderOn(incident, verb, fields)} onSent={onDone}>
          {NO_DEFAULT}
          <div class="controls">
            <NameField />
            <label>
              Comment <input name="comment" />
            </label>
            <label>
              For <input name="for" size={4} required defaultValue="2h" />
            </label>
          </div>
          <div class="controls">
            {buttons.map(([verb, title, applies]) => (
              <button key={verb} value={verb} disabled={!applies}>
                {title}
              </button>
            ))}
          </div>
        </OrderForm>
      </details>
      {open && (acknowledged || silenced) && <p class="notice claims">{claims.filter(Boolean).join(" ")}</p>}
    </>
  );
}
