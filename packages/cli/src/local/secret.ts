import { randomBytes, randomUUID } from "node:crypto";
import { existsSync, linkSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Reads the secret of the local stack in `stackDirectory`. */
export function readSecret(stackDirectory: string): string {
  return readFileSync(join(stackDirectory, "secret"), "utf8").trim();
}

export function ensureSecret(stackDirectory: string): string {
  ensureSecretFile(join(stackDirectory, "secret"));
  return readSecret(stackDirectory);
}

/** Creates `path` with a random secret unless it exists. Concurrent callers all see one complete file. */
export function ensureSecretFile(path: string): void {
  if (existsSync(path)) return;
  const temporaryPath = `${path}.${randomUUID()}`;
  try {
    writeFileSync(temporaryPath, `${randomBytes(32).toString("hex")}\n`, { mode: 0o600, flush: true });
    linkSync(temporaryPath, path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  } finally {
    rmSync(temporaryPath, { force: true });
  }
}
