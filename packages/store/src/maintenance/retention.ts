import type { Backend } from "../backend/backend.ts";
import { LEGACY_RUN_PARTS } from "../migrations/legacy-names.ts";
import { RunSource } from "../runs/run-source.ts";
import { RUN_PARTS } from "../schema/keys.ts";
import type { RunProgress } from "../schema/records.ts";

/** Deletes a finished run if its retention has ended and it holds no lock. */
export async function deleteExpiredRun(backend: Backend, id: string): Promise<void> {
  const [state] = await new RunSource(backend, id).readFields(undefined, ["state"]);
  const hasLocks = state ? (JSON.parse(state) as RunProgress).locks > 0 : false;
  await backend.transition("run/delete", { run: id, hasLocks, parts: [...RUN_PARTS, ...LEGACY_RUN_PARTS] });
}
