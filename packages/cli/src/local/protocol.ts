// A command sends the daemon one line of JSON and gets one back. A release must be able to replace the
// daemon of any other, so `use`, `stop` and the lock keep their shape.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { getDistPath } from "#core/dist";

export type Request =
  /**
   * Starts the stack, and keeps it running while the connection is open. A daemon of another `build` exits. With
   * `beforeWorker`, the reply comes once Redis is up.
   */
  { kind: "use"; build?: string; beforeWorker?: boolean } | { kind: "status" } | { kind: "stop" };

export type Reply =
  | { kind: "ready" }
  /** The daemon is shutting down. The connection closes when it has exited. */
  | { kind: "leaving" }
  | { kind: "status"; status: StackStatus }
  | { kind: "failed"; code: string; message: string };

export interface StackStatus {
  folder: string;
  redis?: { pid: number; url: string };
  worker?: { id: string; pid: number; version: string };
  /** Runs that have not finished. */
  liveRuns?: number;
  /** It stops after this many seconds with no client, and no run that is not paused. */
  idleSeconds?: number;
}

export interface DaemonProgram {
  path: string;
  version: string;
  /** The entry point names its chunks by their content, so its digest covers all of the code. */
  build: string;
}

/** Describes the daemon that is on disk now, which an upgrade may have replaced since this process began. */
export function readDaemonProgram(): DaemonProgram {
  const { version } = JSON.parse(readFileSync(getDistPath("../package.json"), "utf8")) as { version: string };
  const path = getDistPath("local-stack.js");
  const build = createHash("sha256").update(version).update(readFileSync(path)).digest("hex");
  return { path, version, build };
}
