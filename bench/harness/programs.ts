import { join } from "node:path";
import { repositoryRoot } from "../../test/fleet/build.ts";

/** Returns the arguments with which Node runs `source`, a path relative to bench/. */
export function getProgramArguments(source: string): string[] {
  return [join(repositoryRoot, "scripts/run.js"), join(repositoryRoot, "bench", source)];
}
