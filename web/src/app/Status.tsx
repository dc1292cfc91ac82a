// Loading, failing, and asking for a token.
import type { ComponentChildren, JSX } from "preact";
import { useRef, useState } from "preact/hooks";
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
  if (failure.needsToken) return <TokenForm why={failure.message} onAdded={retry} />;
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
  /** Does nothing while the last is under way. After a failure the user may `retry`, by default the same work. */
  run: (doing: string, work: () => Promise<unknown>, retry?: () => void) => void;
  busy: boolean;
  /** It floats over the page, so that nothing moves. It holds a form, and so must stand outside any. */
  status: JSX.Element | null;
}

/** Something that the user asks for, which may be refused and then tried again. */
export function useTask(): Task {
  const [state, setState] = useState<{ doing: string } | { failure: Refusal; retry: () => void }>();
  // A second click can come before the page is drawn again.
  const running = useRef(false);
  const run: Task["run"] = (doing, work, retry = () => run(doing, work)) => {
    if (running.current) return;
    running.current = true;
    setState({ doing });
    void work()
      .then(
        () => setState(undefined),
        (failure: unknown) => setState({ failure: asRefusal(failure), retry }),
      )
      .finally(() => (running.current = false));
  };
  if (!state) return { run, busy: false, status: null };
  if ("doing" in state)
    return {
      run,
      busy: true,
      status: (
        <p class="floating notice" role="status">
          {state.doing}…
        </p>
      ),
    };
  const close = (): void => setState(undefined);
  const status = (
    <div class="floating">
      <Failure
        failure={state.failure}
        retry={() => {
          close();
          state.retry();
        }}
      />
      <button onClick={close}>Close</button>
    </div>
  );
  return { run, busy: false, status };
}
