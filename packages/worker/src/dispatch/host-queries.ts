import { randomUUID } from "node:crypto";
import type { Action } from "#ansible/modules/model/action";
import type { HostQuery, HostQueryResponses } from "#core/model/host-query";
import { formatJid, type JobNumber } from "#core/model/run";
import type { Destination } from "#core/model/target";
import { hasLogs } from "#playbook/plan/program";
import { readHostSecrets, readMaskedSlice } from "../jobs/masked-output.ts";
import type { LoadedRun } from "../jobs/run-cache.ts";
import type { WorkerContext } from "../jobs/worker-context.ts";

/** Executes a controller's query on a host. The destination is taken only from encrypted, authenticated data. */
export async function handleHostQuery(
  { pool, runs }: WorkerContext,
  query: HostQuery,
): Promise<HostQueryResponses[HostQuery["kind"]]> {
  if (query.kind === "check") {
    // A unique run id forces a new become shell, so that sudo is checked again.
    return pool.use({ ...query, run: randomUUID() }, ({ session }) =>
      session.runDiagnostics(query.destination.jobDir, query.destination.tempDir),
    );
  }
  const run = await runs.get(query.run);
  const destination = await (query.entry === undefined
    ? readCurrentDestination(run, query)
    : readRecordedDestination(run, query.index, query.entry));
  if (!destination) return query.kind === "clean" ? "absent" : undefined;

  return pool.use({ destination, origin: run.settings.origin }, async ({ session }) => {
    const jid = formatJid(run.id, query.index, query.job);
    const { dir } = await session.inspect(destination.jobDir, { tempDir: destination.tempDir, jid });
    const job = { dir, jid };
    if (query.kind === "clean") return session.clean(job);
    const slice = await readMaskedSlice((range) => session.read(job, query.stream, range), query, {
      secrets: await readHostSecrets(run.stored, query.index),
      isRunning: query.entry === undefined,
    });
    return slice && { base64: slice.bytes.toString("base64"), size: slice.size };
  });
}

async function readRecordedDestination(
  { stored }: LoadedRun,
  index: number,
  entry: number,
): Promise<Destination | undefined> {
  const [[found], [target]] = await Promise.all([
    stored.createResultReader().readEntries([{ index, entry }]),
    stored.readTargets([index]),
  ]);
  return found?.job && (stored.decryptDestination(index, found.job) ?? target?.destination);
}

async function readCurrentDestination(
  { stored, program }: LoadedRun,
  { index, job }: { index: number; job: JobNumber },
): Promise<Destination | undefined> {
  const [[target], [playState], [record]] = await Promise.all([
    stored.readTargets<Action>([index]),
    stored.readPlayStates([index]),
    stored.readHosts([index]),
  ]);
  if (!target) return undefined;
  const spec = program.getCurrentJob({
    index,
    name: target.name,
    target,
    playState,
    stage: record?.stage ?? 0,
    round: 0,
    first: false,
    cancelled: false,
  });
  return spec?.number === job && hasLogs(spec) ? spec.destination : undefined;
}
