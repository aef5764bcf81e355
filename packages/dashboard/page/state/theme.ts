import { Signal } from "./signal.ts";

type Theme = "light" | "dark";

const KEY = "hostwave.theme";
const systemDark = matchMedia("(prefers-color-scheme: dark)");

export const theme = new Signal<Theme>(applyTheme());
systemDark.addEventListener("change", () => theme.set(applyTheme()));

/** Switching to the system's theme removes the override, so that the page follows the system again. */
export function toggleTheme(): void {
  const next = theme.value === "dark" ? "light" : "dark";
  if (next === getSystemTheme()) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, next);
  theme.set(applyTheme());
}

function getSystemTheme(): Theme {
  return systemDark.matches ? "dark" : "light";
}

function applyTheme(): Theme {
  const chosen = localStorage.getItem(KEY);
  const current = chosen === "light" || chosen === "dark" ? chosen : getSystemTheme();
  document.documentElement.style.colorScheme = current;
  return current;
}
