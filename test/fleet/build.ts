import { execFileSync } from "node:child_process";
import { join } from "node:path";

export const repositoryRoot = join(import.meta.dirname, "../..");

/** The test runner's global set-up: brings dist/ up to date, since end-to-end tests run the built command. */
export function setup(): void {
  execFileSync(process.execPath, [join(repositoryRoot, "scripts/build.js"), "--no-types"], {
    stdio: "inherit",
  });
}
