export const THEMES = ["system", "light", "dark"] as const;
export type Theme = (typeof THEMES)[number];

/** Fired on the window, for what is drawn on a canvas. */
export const THEME_CHANGED = "themechanged";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

export function applyTheme(theme: Theme): void {
  systemIsDark.onchange = () => applyTheme(theme);
  document.documentElement.dataset.theme = theme === "dark" || (theme === "system" && systemIsDark.matches) ? "dark" : "light";
  dispatchEvent(new Event(THEME_CHANGED));
}

export function themeColour(name: string): () => string {
  return () => getComputedStyle(document.documentElement).getPropertyValue(name);
}
