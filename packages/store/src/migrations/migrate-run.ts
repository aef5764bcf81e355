import { randomUUID } from "node:crypto";
import { HostwaveError } from "#core/errors";
import { DEFAULT_ZONE } from "#core/model/run";
import { hasMatchingSecret, readFingerprint } from "#core/secrets/seal";
import type { Backend } from "../backend/backend.ts";
import type { RunPart } from "../schema/keys.ts";
import { FORMAT, getSortScore } from "../schema/records.ts";
import { RunStaging } from "../staging/run-staging.ts";
import { WorkerRegistry } from "../workers/worker-registry.ts";
import { AdHocBatches, type BatchConversion, PlayBatches } from "./fixed-batches.ts";
import { type Json, RENAMED_PARTS } from "./legacy-names.ts";
import { convertSpec, LegacyRun } from "./legacy-run.ts";

const FIELDS_PER_PAGE = 200;

/** Migrates the live runs of older formats that this process can decrypt. One run's `error` does not stop the others. */
export async function* migrateLiveRuns(backend: Backend): AsyncGenerator<{ run: string; error?: unknown }> {
  const ids = await backend.connection.use((client) => client.smembers(backend.keys.of("live")));
  for (const run of await Promise.all(ids.map((id) => findLegacyRun(backend, id)))) {
    if (!run) continue;
    try {
      if ((await canDecrypt(backend, run)) && (await replaceRun(backend, run))) yield { run: run.id };
    } catch (error) {
      yield { run: run.id, error };
    }
  }
}

/** Migrates one run, finished or live, if it has an older format. */
export async function migrateRun(backend: Backend, id: string): Promise<void> {
  const run = await findLegacyRun(backend, id);
  if (!run) return;
  if (await canDecrypt(backend, run)) return void (await replaceRun(backend, run));
  throw new HostwaveError(
    "secret_mismatch",
    `run ${id} has format ${run.format}, and can be changed only after a process with its HOSTWAVE_SECRET has migrated it. Set that secret here, or start a worker that has it.`,
  );
}

async function findLegacyRun(backend: Backend, id: string): Promise<LegacyRun | undefined> {
  const [format] = await backend.readHashFields(backend.keys.run(id), ["v"]);
  return format && Number(format) < FORMAT ? new LegacyRun(backend, id, Number(format)) : undefined;
}

/** A process with a secret must not migrate an unencrypted run, which would then pass as authentic. */
async function canDecrypt({ sealer }: Backend, run: LegacyRun): Promise<boolean> {
  return hasMatchingSecret(sealer.fingerprints, readFingerprint(await run.readEncryptedSpec()));
}

/**
 * Stages a converted copy of the run and swaps it in with one transition, so a process that dies changes nothing.
 * Current transitions do not see the old run, and no old worker is alive, so it does not change meanwhile.
 */
async function replaceRun(backend: Backend, run: LegacyRun): Promise<boolean> {
  await new WorkerRegistry(backend).checkVersions();
  const staging = new RunStaging(backend, `${run.id}-${randomUUID()}`);
  try {
    const [oldProgress] = await backend.readHashFields(run.getKey(), ["progress"]);
    const [metadata, stateJson] = await run.readFields(undefined, ["metadata", "state"]);
    if (!oldProgress || !stateJson) return false;
    const { spec: oldSpec, format1Plan } = await run.readSpec();
    const spec = convertSpec(oldSpec);
    if (run.format === 1) {
      const payloads = Object.entries<number>(spec.payloads);
      spec.sharedFiles = await staging.addPayloads(
        payloads.map(([id, size]) => ({ id, size, read: () => run.readPayload(id, size) })),
      );
    }

    const state: Json = JSON.parse(stateJson);
    const hasFixedBatches = !JSON.parse(oldProgress).policy.stages;
    const batches = !hasFixedBatches
      ? undefined
      : format1Plan
        ? new PlayBatches(state, format1Plan)
        : new AdHocBatches(state);
    const waitingSets = await stageHosts(run, staging, state, batches);
    await stageHash(backend, run, staging, "targets");
    await stageHash(backend, run, staging, "play-states", "memory");
    await stageHash(backend, run, staging, "batches");
    if (run.format === 2) await stageHash(backend, run, staging, "journal");
    if (batches) Object.assign(state, batches.convertRun(staging), { waitingFor: {}, blockedByLimit: 0 });

    const request = {
      ...{
        run: run.id,
        v: FORMAT,
        metadata,
        guardField: "progress",
        obsoleteFields: ["about", "progress", "plan"],
      },
      staged: await staging.complete(),
      obsoleteParts: ["memory", "payloads", ...(batches ? Object.keys(waitingSets) : [])],
      renamedParts: { ...RENAMED_PARTS, ...(!batches && waitingSets) },
    };
    const values = [backend.codec.spec.encrypt(spec, run.id), JSON.stringify(state), oldProgress];
    const isReplaced = (await backend.transition<boolean>("run/replace", request, ...values)) === true;
    await backend.connection.waitForReplication();
    return isReplaced;
  } catch (error) {
    // If another process migrated the run meanwhile, this one has read values of both formats.
    if (await findLegacyRun(backend, run.id)) throw error;
    return false;
  } finally {
    staging.discard();
  }
}

/** Returns the current name of each sorted set in which the hosts may be waiting, by its old name. */
async function stageHosts(
  run: LegacyRun,
  staging: RunStaging,
  state: Json,
  batches?: BatchConversion,
): Promise<Record<string, string>> {
  const waitingSets = Object.fromEntries(
    state.zones.map((zone: string) => [`line:${zone}`, `pending:${zone}`]),
  );
  for (let start = 0; start < state.total; start += FIELDS_PER_PAGE) {
    const indexes = Array.from(
      { length: Math.min(FIELDS_PER_PAGE, state.total - start) },
      (_, offset) => start + offset,
    );
    for (const [offset, json] of (await run.readFields("hosts", indexes.map(String))).entries()) {
      const [index, host] = [start + offset, JSON.parse(json ?? "")];
      if (host.blockedByLimit) waitingSets[`aside:${host.blockedByLimit}`] = `blocked:${host.blockedByLimit}`;
      if (batches) {
        const isAdmissible = batches.convertHost(host, index);
        [host.blockedByLimit, host.blockedByRun] = [undefined, undefined];
        const set: RunPart = isAdmissible ? `pending:${host.zone ?? DEFAULT_ZONE}` : "unbatched";
        if (host.state === "waiting" && !host.suspension) staging.add(set, getSortScore(host, index), index);
      }
      staging.add("hosts", index, JSON.stringify(host));
    }
    await staging.flush();
  }
  return waitingSets;
}

async function stageHash(
  backend: Backend,
  run: LegacyRun,
  staging: RunStaging,
  part: RunPart,
  oldPart: string = part,
): Promise<void> {
  // HSCAN may return a field twice, and the staging counts what it adds.
  const seen = new Set<string>();
  for await (const page of backend.connection.client.hscanStream(run.getKey(oldPart), {
    count: FIELDS_PER_PAGE,
  })) {
    const fields = (page as string[]).filter(
      (field, position) => position % 2 === 0 && !seen.has(field) && seen.add(field),
    );
    const copy = async (target: RunPart, names: string[]): Promise<void> => {
      const values = await run.readFields(target, names);
      for (const [position, name] of names.entries()) staging.add(target, name, values[position] ?? "");
    };
    await copy(part, fields);
    // Format 1 kept a host's variables in its state. They become the first entry of its journal.
    if (part === "play-states" && run.format === 1)
      await copy(
        "journal",
        fields.filter((field) => !field.includes(".")).map((index) => `${index}.0`),
      );
    await staging.flush();
  }
}
