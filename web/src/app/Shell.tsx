import { createContext, type ComponentChildren, type JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { PartUrls } from "../components/PartLink";
import { applyTheme, THEMES } from "../theme";
import { forgetTokens, tokens } from "./requests";
import { useTask } from "./Status";
import { uploading } from "./uploading";
import { pagePath, parameter, partUrl, type Query } from "./urls";

const SECTIONS = [
  ["Fleet", ""],
  ["Incidents", "incidents"],
  ["Live", "live"],
  ["Topology", "topology"],
  ["Storage", "storage"],
  ["History", "history"],
  ["Runs", "runs"],
  ["Remediation", "remediation"],
  ["Explain files", "explain"],
] as const;
const THEME = "walkdown.theme";

/** Uploads files, and opens their verdict. */
export const ExplainFiles = createContext<(files: File[]) => void>(() => undefined);
/** The id of the form that says what files are about, where a page has one. */
export const ABOUT_FILES = "about-files";

function aboutFiles(): Query {
  const form = document.getElementById(ABOUT_FILES);
  return form instanceof HTMLFormElement ? Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value).trim()])) : {};
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · walkdown`;
  }, [title]);
}

function useDrops(onDrop: (files: File[]) => void): boolean {
  const [over, setOver] = useState(false);
  useEffect(() => {
    const listening = new AbortController();
    const drag = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      setOver(event.type === "dragover");
      if (event.type === "drop") onDrop([...event.dataTransfer.files]);
    };
    for (const type of ["dragover", "dragleave", "drop"] as const) addEventListener(type, drag, { signal: listening.signal });
    return () => listening.abort();
  }, []);
  return over;
}

function SearchBox(): JSX.Element {
  const box = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    const focus = (event: KeyboardEvent): void => {
      if (event.key !== "/" || event.target instanceof HTMLInputElement || event.target instanceof HTMLTextAreaElement) return;
      event.preventDefault();
      box.current?.select();
    };
    addEventListener("keydown", focus);
    return () => removeEventListener("keydown", focus);
  }, []);
  return (
    <form role="search" action="search">
      <input ref={box} type="search" name="q" required aria-label="Search" aria-keyshortcuts="/" placeholder="Job, CI run, host, pod, UUID or port  ( / )" defaultValue={parameter("q")} />
    </form>
  );
}

function ThemeChoice(): JSX.Element {
  const [chosen, choose] = useState(localStorage.getItem(THEME));
  const theme = THEMES.find((known) => known === chosen) ?? "system";
  useLayoutEffect(() => applyTheme(theme), [theme]);
  const change = (value: string): void => {
    localStorage.setItem(THEME, value);
    choose(value);
  };
  return (
    <select aria-label="Theme" value={theme} onChange={(event) => change(event.currentTarget.value)}>
      {THEMES.map((name) => (
        <option key={name} value={name}>
          {name} theme
        </option>
      ))}
    </select>
  );
}

function signOut(): void {
  forgetTokens();
  location.reload();
}

/** What stands around every page. */
export function Shell({ children }: { children: ComponentChildren }): JSX.Element {
  const main = useRef<HTMLElement>(null);
  const upload = useTask();
  const explainFiles = (files: File[]): void => upload.run(`Uploading ${files.map((file) => file.name).join(", ")}`, uploading(files, aboutFiles()));
  const dragging = useDrops(explainFiles);
  return (
    <>
      <header class="bar">
        <button class="skip" onClick={() => main.current?.focus()}>
          Skip to the content
        </button>
        <strong>walkdown</strong>
        <nav aria-label="Pages">
          {SECTIONS.map(([name, path]) => (
            <a key={name} href={`./${path}`} aria-current={path === pagePath() ? "page" : undefined}>
              {name}
            </a>
          ))}
        </nav>
        <SearchBox />
        <ThemeChoice />
        {tokens().length > 0 && <button onClick={signOut}>Forget token</button>}
      </header>
      <main ref={main} tabIndex={-1}>
        {upload.status}
        <ExplainFiles.Provider value={explainFiles}>
          <PartUrls.Provider value={partUrl}>{children}</PartUrls.Provider>
        </ExplainFiles.Provider>
      </main>
      {dragging && <div class="dropping">Drop an archive or files to explain them</div>}
    </>
  );
}
