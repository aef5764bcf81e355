import { createRequire } from "node:module";
import { join } from "node:path";

/** The path of a file in `dist/`. It is found by the package's name, which also works from source. */
export function getDistPath(name: string): string {
  return join(createRequire(import.meta.url).resolve("hostwave/package.json"), "../dist", name);
}
