import { useEffect, useRef, useState } from "preact/hooks";

export class Refusal extends Error {
  constructor(
    message: string,
    readonly status = 0,
    readonly needsToken = false,
  ) {
    super(message);
  }
}

const TOKENS = "walkdown.tokens";
const TOKEN_ADDED = "tokenadded";
const TIMEOUT_MS = 120_000;

function tokensIn(storage: Storage): string[] {
  return storage.getItem(TOKENS)?.split("\n").filter(Boolean) ?? [];
}

/** Reading, uploading and acting each have their own kind of token, so several may be held. */
export function tokens(): string[] {
  return [...tokensIn(sessionStorage), ...tokensIn(localStorage)];
}

export function addToken(token: string, remember: boolean): void {
  const storage = remember ? localStorage : sessionStorage;
  storage.setItem(TOKENS, [...new Set([token, ...tokensIn(storage)])].join("\n"));
  dispatchEvent(new Event(TOKEN_ADDED));
}

function dropToken(token: string): void {
  for (const storage of [sessionStorage, localStorage]) storage.setItem(TOKENS, tokensIn(storage).filter((kept) => kept !== token).join("\n"));
}

export function forgetTokens(): void {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(TOKENS);
}

export function asRefusal(failure: unknown): Refusal {
  return failure instanceof Refusal ? failure : new Refusal("the server does not answer");
}

async function refusalIn(response: Response): Promise<Refusal> {
  const said = (await response.json().catch(() => ({}))) as { error?: string };
  return new Refusal(said.error ?? `the server answered ${response.status}`, response.status, response.headers.get("WWW-Authenticate")?.startsWith("Bearer"));
}

/** Tries each token until one is taken, and forgets those that the server does not know. */
export async function request(path: string, body?: BodyInit, method = body === undefined ? "GET" : "POST"): Promise<Response> {
  let refusal: Refusal | undefined;
  for (const token of tokens().length > 0 ? tokens() : [""]) {
    const response = await fetch(path, {
      method,
      body,
      headers: { "X-Requested-With": "walkdown", ...(token && { Authorization: `Bearer ${token}` }) },
      signal: method === "GET" ? AbortSignal.timeout(TIMEOUT_MS) : null,
    });
    if (response.ok) return response;
    const own = await refusalIn(response);
    if (!own.needsToken) throw own;
    if (own.status === 401) dropToken(token);
    refusal ??= own;
  }
  throw refusal;
}

export function post(path: string, body: object): Promise<Response> {
  return request(path, JSON.stringify(body));
}

export interface Answer<T> {
  /** The last that came. It stays while a newer one is on its way or has failed. */
  data?: T;
  received?: Date;
  failure?: Refusal;
  loading: boolean;
  /** Settles when the new answer or its failure is shown. */
  reload: () => Promise<void>;
}

/** Gets a document, and again `everySeconds` after each answer while the tab is shown. With no path, it gets none. */
export function useDocument<T>(path: string | null, everySeconds = 0): Answer<T> {
  const [state, setState] = useState<Omit<Answer<T>, "reload">>({ loading: true });
  const [attempt, setAttempt] = useState(0);
  const waiting = useRef<(() => void)[]>([]);
  const reload = (): Promise<void> =>
    new Promise((resolve) => {
      waiting.current.push(resolve);
      setAttempt((last) => last + 1);
    });

  useEffect(() => {
    if (path === null) return;
    let wanted = true;
    let timer: number | undefined;
    const load = async (first: boolean): Promise<void> => {
      const began = performance.now();
      try {
        const data = first || !document.hidden ? ((await (await request(path)).json()) as T) : undefined;
        if (wanted && data) setState({ data, received: new Date(), loading: false });
      } catch (thrown) {
        const failure = asRefusal(thrown);
        if (wanted) setState((last) => ({ ...last, failure, loading: false }));
        if (failure.status >= 400 && failure.status < 429) return;
      } finally {
        if (wanted && first) for (const resolve of waiting.current.splice(0)) resolve();
      }
      // A slow answer is asked for less often.
      const took = performance.now() - began;
      if (wanted && everySeconds > 0) timer = setTimeout(() => void load(false), Math.max(everySeconds * 1000 - took, 4 * took));
    };
    setState((last) => ({ ...last, loading: true }));
    void load(true);
    addEventListener(TOKEN_ADDED, reload);
    return () => {
      wanted = false;
      clearTimeout(timer);
      removeEventListener(TOKEN_ADDED, reload);
    };
  }, [path, everySeconds, attempt]);

  return { ...state, reload };
}
