// Loading, failing, and asking for a token.
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { clockTime } from "../format";
import { addToken, asRefusal, type Answer, type Refusal } from "./requests";

function TokenForm({ why, onAdded }: { why: string; onAdded: () => void }): JSX.Element {
  const submit = (event: JSX.TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const fields = new FormData(event.currentTarget);
    addToken(String(fields.get("token")).trim(), fields.has("remember"));
    event.currentTarget.reset();
    onAdded();
  };
  return (
    <form class="notice controls" onSubmit={submit}>
      <p role="alert">The server says: {why}.</p>
      <input name="username" autocomplete="username" value="walkdown" hidden />
      <label>
        Token <input name="token" type="password" required pattern="\s*[!-~]+\s*" autocomplete="current-password" />
      </label>
      <label>
        <input name="remember" type="checkbox" /> Remember it in this browser
      </label>
      <button>Use this token</button>
    </form>
  );
}

function Failure({ failure, retry, note }: { failure: Refusal; retry: () => void; note?: string }): JSX.Element {
  if (failure.status === 401 || (failure.status === 403 && failure.message.endsWith("token"))) return <TokenForm why={failure.message} onAdded={retry} />;
  return (
    <p class="notice failure" role="alert">
      <strong>{failure.status === 404 ? "Not found" : "Failed"}:</strong> {failure.message}. {note} <button onClick={retry}>Try again</button>
    </p>
  );
}

/** Shows its children once there is data. Data that is no longer kept up says so. */
export function Loaded<T>({ answer, children }: { answer: Answer<T>; children: (data: T) => ComponentChildren }): JSX.Element {
  const { data, received, failure, loading, reload } = answer;
  const note = received && `What follows is from ${clockTime(received.getTime() / 1000)} UTC.`;
  return (
    <>
      {failure && <Failure failure={failure} retry={reload} note={note} />}
      {!data && !failure && (
        <p class="empty" role="status">
          Loading…
        </p>
      )}
      {data && (
        <div class={failure ? "stale" : ""} aria-busy={loading}>
          {children(data)}
        </div>
      )}
    </>
  );
}

interface Task {
  run: (doing: string, work: () => Promise<void>) => void;
  /** To be shown near what started it. */
  status: JSX.Element | null;
}

/** Something that the user asks for, which may be refused and then tried again. */
export function useTask(): Task {
  const [status, setStatus] = useState<JSX.Element | null>(null);
  const run: Task["run"] = (doing, work) => {
    setStatus(
      <p class="notice" role="status">
        {doing}…
      </p>,
    );
    work().then(
      () => setStatus(null),
      (failure: unknown) => setStatus(<Failure failure={asRefusal(failure)} retry={() => run(doing, work)} />),
    );
  };
  return { run, status };
}
