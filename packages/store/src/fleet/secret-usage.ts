import { HEADER_LENGTH, readFingerprint } from "#core/secrets/seal";
import type { Backend } from "../backend/backend.ts";
import { SPEC_FIELDS } from "../migrations/legacy-names.ts";
import type { QueueJob } from "../queue/queue-job.ts";
import { WorkerRegistry } from "../workers/worker-registry.ts";

const GENERATED_FIELD = "generatedSecret";

/** Tracks the fleet's secrets by fingerprint. The data is unauthenticated: it only decides which worker tries a run. */
export class SecretUsage {
  readonly #backend: Backend;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  /**
   * Returns the fingerprint of the last run that a worker could decrypt or, before any run, that of the first
   * worker.
   */
  async readLatest(fallback: string): Promise<string> {
    const { connection, keys } = this.#backend;
    const stored = await connection.use((client) => client.hget(keys.of("meta"), "secret"));
    if (stored !== null) return stored;
    await connection.use((client) => client.hsetnx(keys.of("meta"), "secret", fallback));
    return this.readLatest(fallback);
  }

  async setLatest(fingerprint: string): Promise<void> {
    const { connection, keys } = this.#backend;
    await connection.use((client) => client.hset(keys.of("meta"), "secret", fingerprint));
  }

  listLiveRuns(): Promise<string[]> {
    const { connection, keys } = this.#backend;
    return connection.use((client) => client.smembers(keys.of("live")));
  }

  /** Returns undefined if the run no longer exists. */
  async readRunFingerprint(id: string): Promise<string | undefined> {
    const request = { run: id, fields: ["spec", ...Object.values(SPEC_FIELDS)], length: HEADER_LENGTH };
    const header = await this.#backend.transition<string>("run/read-spec-header", request);
    return header === undefined ? undefined : readFingerprint(header);
  }

  /** Requeues a host on its zone's queue, for a worker that can decrypt its run. */
  async decline(queueJob: QueueJob, worker: string): Promise<void> {
    await this.#backend.transition("host/decline", { ...queueJob, worker });
  }
}

/**
 * Returns the fingerprints of the secrets of live workers and of the last run decrypted, or else of live runs. A
 * process without HOSTWAVE_SECRET uses them to decide whether it may generate one.
 */
export async function findSecretsInUse({ backend }: { backend: Backend }): Promise<string[]> {
  const [[readLatest, generated], workers] = await Promise.all([
    backend.connection.use((client) => client.hmget(backend.keys.of("meta"), "secret", GENERATED_FIELD)),
    new WorkerRegistry(backend).listLive(),
  ]);
  const workerFingerprints = workers
    .filter(({ wrongSecret }) => !wrongSecret)
    .flatMap(({ secrets }) => secrets);
  const known = [readLatest || generated || [], workerFingerprints].flat();
  if (known.length > 0) return known;
  const usage = new SecretUsage(backend);
  const runFingerprints = await Promise.all(
    (await usage.listLiveRuns()).map((id) => usage.readRunFingerprint(id)),
  );
  return runFingerprints.flatMap((fingerprint) => fingerprint || []);
}

/** Returns the fingerprint that was registered first, so that of concurrent generators only one wins. */
export async function registerGeneratedSecret(
  { backend }: { backend: Backend },
  fingerprint: string,
): Promise<string> {
  const key = backend.keys.of("meta");
  const [, registered] = await backend.connection.use((client) =>
    Promise.all([client.hsetnx(key, GENERATED_FIELD, fingerprint), client.hget(key, GENERATED_FIELD)]),
  );
  return registered ?? fingerprint;
}
