import type { ComponentChildren, VNode } from "preact";
import { Signal } from "../state/signal.ts";

/** The page's URL, which holds all view state. */
export const currentUrl = new Signal(new URL(location.href));
addEventListener("popstate", syncCurrentUrl);

export function syncCurrentUrl(): void {
  currentUrl.set(new URL(location.href));
}

export function navigateTo(to: string): void {
  const isPathChanged = new URL(to, location.href).pathname !== location.pathname;
  history.pushState(null, "", to);
  syncCurrentUrl();
  if (!isPathChanged) return;
  scrollTo(0, 0);
  document.querySelector("main")?.focus({ preventScroll: true });
}

/** Returns the current URL with `changes` applied to its query. An empty value removes the parameter. */
export function buildUrlWithParameters(changes: Record<string, string>): string {
  const url = new URL(location.pathname + location.search, location.href);
  for (const [name, value] of Object.entries(changes)) {
    if (value === "") url.searchParams.delete(name);
    else url.searchParams.set(name, value);
  }
  return url.pathname + url.search;
}

/** Changes parameters without adding to the history. */
export function replaceParameters(changes: Record<string, string>): void {
  history.replaceState(null, "", buildUrlWithParameters(changes));
  syncCurrentUrl();
}

export function useParameter(name: string): string {
  return currentUrl.use().searchParams.get(name) ?? "";
}

export function formatHostPath(run: string, host: string): string {
  return `/runs/${run}/hosts/${encodeURIComponent(host)}`;
}

export function formatHistoryPath(host: string): string {
  return `/hosts/${encodeURIComponent(host)}`;
}

export function formatJobPath(job: string): string {
  return `/jobs/${encodeURIComponent(job)}`;
}

interface LinkProps {
  to: string;
  class?: string;
  current?: boolean;
  children: ComponentChildren;
}

export function Link({ to, current, ...rest }: LinkProps): VNode {
  function handleClick(event: MouseEvent): void {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigateTo(to);
  }
  return <a href={to} aria-current={current ? "page" : undefined} onClick={handleClick} {...rest} />;
}
