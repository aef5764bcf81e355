import { matchesPattern } from "./patterns.ts";
import type { Settings } from "./settings.ts";

/**
 * Returns the variables of `env` that match `SendEnv`. A `-pattern` removes the earlier patterns that it
 * matches.
 */
export function selectSendEnvVariables(
  settings: Settings,
  env: Readonly<Record<string, string>>,
): Record<string, string> {
  let patterns: string[] = [];
  for (const word of settings.getAll("sendenv").flatMap(({ args }) => args)) {
    if (word.startsWith("-"))
      patterns = patterns.filter((pattern) => !matchesPattern(word.slice(1), pattern));
    else patterns.push(word);
  }
  // `HOSTWAVE_*` variables contain tokens, so they are never sent to a host.
  const isSent = (name: string): boolean =>
    patterns.some((pattern) => matchesPattern(pattern, name)) && !name.startsWith("HOSTWAVE_");
  return Object.fromEntries(Object.entries(env).filter(([name]) => isSent(name)));
}

/** Returns the variables that `SetEnv` defines. */
export function parseSetEnvVariables(settings: Settings): Record<string, string> {
  return Object.fromEntries((settings.get("setenv")?.args ?? []).map((pair) => pair.split(/=(.*)/s, 2)));
}
