import { hash } from "node:crypto";
import type { CachedFile } from "#core/model/job";
import bundles from "#remote/python/bundles.py?raw";
import call from "#remote/python/call.py?raw";
import main from "#remote/python/main.py?raw";
import respawn from "#remote/python/respawn.py?raw";
import results from "#remote/python/results.py?raw";
import server from "#remote/python/server.py?raw";
import start from "#remote/python/start.py?raw";

let cachedRunner: CachedFile | undefined;

/** The Python of `remote/python` as one file, for the host's cache. */
export function getRunnerFile(): CachedFile {
  if (cachedRunner) return cachedRunner;
  const sources = JSON.stringify({ bundles, respawn, results, call, server, main });
  const bytes = Buffer.from(start.replace("SOURCES = {}", () => `SOURCES = ${sources}`));
  cachedRunner = { hash: hash("sha256", bytes), size: bytes.length, read: () => [bytes] };
  return cachedRunner;
}
