import { useState } from "preact/hooks";
import { kindOf, nameOf } from "../format";

export type Query = Record<string, string | number | null | undefined>;

/** Relative to the page's base. Empty values are left out. */
export function url(path: string, query: Query = {}): string {
  const search = new URLSearchParams(Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []))).toString();
  return search ? `${path}?${search}` : path;
}

/** With no slash at either end. */
export function pagePath(): string {
  return location.pathname.slice(new URL(document.baseURI).pathname.length).replace(/\/$/, "");
}

export function parameter(name: string): string {
  const value = new URLSearchParams(location.search).get(name) ?? "";
  // The plus of a zone that was typed into the address reads as a space.
  return value.replace(/^(\d{4}-.*T[\d:.]+) (\d\d:?\d\d)$/, "$1+$2");
}

export function parameters(...names: string[]): Query {
  return Object.fromEntries(names.map((name) => [name, parameter(name)]));
}

/** State that lives in the URL, so that the view can be shared. */
export function useParameter(name: string): [string, (value: string) => void] {
  const [value, setValue] = useState(parameter(name));
  const change = (next: string): void => {
    history.replaceState(null, "", url(location.pathname, { ...Object.fromEntries(new URLSearchParams(location.search)), [name]: next }));
    setValue(next);
  };
  return [value, change];
}

/** The evidence that a page shows: an incident's, an upload's, a job's or a time's. Its links carry it on. */
export function pageContext(): Query {
  return parameters("incident", "upload", "job", "from", "to");
}

export function partUrl(part: string, context: Query = {}): string {
  if (kindOf(part) === "upload") return url("explain", { upload: nameOf(part) });
  if (kindOf(part) === "run") return url("run", { id: nameOf(part) });
  if (kindOf(part) === "test" || kindOf(part) === "ci_job") return url("runs", { [kindOf(part)]: nameOf(part) });
  if (kindOf(part) === "job") return url("job", { id: nameOf(part), ...(context.job && context.job !== nameOf(part) ? { upload: context.upload, to: context.to } : context), job: null });
  return url("part", { id: part, ...context });
}
