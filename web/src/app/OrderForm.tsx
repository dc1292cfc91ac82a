// Every control that changes something on the server stands in one of these.
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useTask } from "./Status";

const GIVER = "walkdown.owner";

export interface Order {
  send: () => Promise<unknown>;
  /** Both name what the order is about. */
  confirm?: { question: string; button: string };
}

export type Fields = Record<string, string>;

/** The second click of a double click is no new decision. */
function ignoreRepeat(event: MouseEvent): void {
  if (event.detail < 2 || !(event.target instanceof HTMLButtonElement)) return;
  event.preventDefault();
  event.stopPropagation();
}

function Confirmation({ question, button, onAnswer }: { question: string; button: string; onAnswer: (agreed: boolean) => void }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={button} onClose={({ currentTarget }) => onAnswer(currentTarget.returnValue === "yes")} onClickCapture={ignoreRepeat}>
      <p>{question}</p>
      <form method="dialog" class="controls">
        <button>Back</button>
        <button value="yes" class="button primary">
          {button}
        </button>
      </form>
    </dialog>
  );
}

interface Props {
  label: string;
  /** Of the button that was pressed, by its value, and of the fields as they are on screen. */
  orderOf: (verb: string, fields: Fields) => Order;
  /** After a refusal too, which may have been recorded. The controls stay off until it is done. */
  onSent: () => Promise<void>;
  children: ComponentChildren;
}

export function OrderForm({ label, orderOf, onSent, children }: Props): JSX.Element {
  const form = useRef<HTMLFormElement>(null);
  const { run, busy, status } = useTask();
  const [asked, ask] = useState<{ question: string; button: string; go: () => void }>();
  const give = (verb: string): void => {
    if (!form.current?.reportValidity()) return;
    const fields = Object.fromEntries(new FormData(form.current)) as Fields;
    const { send, confirm } = orderOf(verb, fields);
    const go = (): void =>
      run(
        "Sending",
        () => send().finally(onSent),
        () => give(verb),
      );
    if (confirm) ask({ ...confirm, go });
    else go();
  };
  const submit = (event: JSX.TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    give((event.submitter as HTMLButtonElement).value);
  };
  const answer = (agreed: boolean): void => {
    ask(undefined);
    if (agreed) asked?.go();
  };
  return (
    <>
      <form ref={form} aria-label={label} onSubmit={submit} onClickCapture={ignoreRepeat}>
        <fieldset disabled={busy}>{children}</fieldset>
      </form>
      {asked && <Confirmation question={asked.question} button={asked.button} onAnswer={answer} />}
      {status}
    </>
  );
}

/** For a form with several orders, where Enter in a field would give the first. */
export const NO_DEFAULT = <button disabled hidden />;

/** Who gives the order. The browser remembers it, and all of a page's fields show the same. */
export function NameField({ label = "Your name" }: { label?: string }): JSX.Element {
  const [name, setName] = useState(localStorage.getItem(GIVER) ?? "");
  useLayoutEffect(() => {
    const follow = (): void => setName(localStorage.getItem(GIVER) ?? "");
    addEventListener(GIVER, follow);
    return () => removeEventListener(GIVER, follow);
  }, []);
  const type = ({ currentTarget }: JSX.TargetedInputEvent<HTMLInputElement>): void => {
    localStorage.setItem(GIVER, currentTarget.value);
    dispatchEvent(new Event(GIVER));
  };
  return (
    <label>
      {label} <input name="owner" required pattern=".*\S.*" title="A name" value={name} onInput={type} />
    </label>
  );
}
