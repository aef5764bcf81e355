// A preview token is `SEED.HASH`. A start reuses the seed, so that `order: shuffle` gives the previewed batches.
import { createHash } from "node:crypto";
import type { Sealer } from "#core/secrets/seal";
import { packSecrets } from "#playbook/plan/serialization";
import type { AuthorizedStart } from "./authorize.ts";
import type { Job } from "./file.ts";

export function getShuffleSeed(token: string): string {
  return token.split(".")[0] ?? "";
}

/**
 * Hashes what a start would do. A task's templates count by their inputs, since `random` or `now()` renders
 * differently each time, and `policy.timing` by the job's own text, since `at: +2h` moves with the clock.
 * The hash is keyed, because it covers passwords and vault values.
 */
export function createPreviewToken(
  sealer: Sealer,
  job: Job,
  { draft, variablesRead }: AuthorizedStart,
  shuffleSeed: string,
): string {
  const { plan, metadata, settings, policy, savedJob, payloads, hosts } = draft;
  const hash = createHash("sha256");
  const addValue = (value: unknown): void => void hash.update(JSON.stringify(value));
  addValue([shuffleSeed, job.options, savedJob.approvers, savedJob.parameters, metadata, settings]);
  addValue([{ ...policy, timing: undefined }, payloads.map(({ id }) => id)]);
  addValue(plan.kind === "task" ? [plan.call, packSecrets([...variablesRead])] : plan);
  for (const { target, ...placement } of hosts)
    addValue([target.name, target.groups, target.destination, placement]);
  return `${shuffleSeed}.${sealer.computeKeyedHash(hash.digest("hex"))}`;
}
