import { HostwaveError } from "#core/errors";
import type { WorkerInfo } from "#core/model/run";
import type { Backend } from "../backend/backend.ts";
import { FORMAT } from "../schema/records.ts";

/** The hosts of a worker that sends no heartbeat for this long are reassigned. */
export const HEARTBEAT_TIMEOUT_MILLIS = 15_000;

/** The record that a worker sends with each heartbeat. */
export type WorkerRecord = Omit<WorkerInfo, "hosts" | "lastHeartbeat"> & {
  /** Identifies the machine and pid namespace in which `pid` is valid. */
  space?: string;
  /** The stored format that it writes. Workers of format 1 did not report it. */
  format?: number;
  /** How many launch jobs wait in its memory, and on no queue. */
  backlog?: number;
};

export type DeadWorker = Pick<WorkerInfo, "id" | "machine" | "zone" | "lastHeartbeat">;
const DAY_MILLIS = 86_400_000;

export interface WorkerCommands {
  drain?: true;
  resize?: number;
}

interface HeartbeatReply extends WorkerCommands {
  /** The number of hosts in the whole fleet that are queued, launching or running. */
  activeHostCount: number;
}

/** The workers that are alive, and the commands that wait for them. */
export class WorkerRegistry {
  readonly #backend: Backend;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  /** `inFlightHosts` are the hosts being processed. `handshakes` counts those since the last heartbeat. */
  async sendHeartbeat(
    record: WorkerRecord,
    inFlightHosts: { run: string; index: number }[],
    handshakes: number,
  ): Promise<HeartbeatReply> {
    const request = {
      worker: record.id,
      info: JSON.stringify(record),
      hostIds: inFlightHosts.map(({ run, index }) => `${run} ${index}`),
      handshakes,
    };
    return (
      (await this.#backend.transition<HeartbeatReply>("fleet/heartbeat", request)) ?? { activeHostCount: 0 }
    );
  }

  async listLive(): Promise<(WorkerInfo & WorkerRecord)[]> {
    const { connection, keys } = this.#backend;
    const [now, beats] = await Promise.all([
      this.#backend.now(),
      connection.use((client) => client.zrange(keys.of("workers"), 0, "-1", "WITHSCORES")),
    ]);
    const reading: Promise<(WorkerInfo & WorkerRecord)[]>[] = [];
    for (let index = 0; index < beats.length; index += 2) {
      const heartbeatAt = Number(beats[index + 1]);
      if (now - heartbeatAt < HEARTBEAT_TIMEOUT_MILLIS)
        reading.push(this.#readWorker(beats[index] as string, heartbeatAt));
    }
    return (await Promise.all(reading)).flat().sort((a, b) => a.startedAt.localeCompare(b.startedAt));
  }

  /** Throws if a live worker writes an older format, since workers of two formats cannot share a prefix. */
  async checkVersions(): Promise<void> {
    const outdated = (await this.listLive()).filter(({ format = 1 }) => format < FORMAT);
    if (outdated.length === 0) return;
    const names = outdated.map(({ id, machine }) => `${id} on ${machine}`).join(", ");
    throw new HostwaveError(
      "worker_too_old",
      `these workers run an older hostwave: ${names}. Nothing was started or changed. Stop them, with SIGTERM or "hostwave workers drain ID", and then start them with this version. Jobs on hosts continue meanwhile.`,
    );
  }

  /** Returns the workers that died in the last day, latest first, including those that have not been retired yet. */
  async listDead(): Promise<DeadWorker[]> {
    const { connection, keys } = this.#backend;
    const now = await this.#backend.now();
    const readHeartbeats = async (key: string, maxTime: number): Promise<[string, number][]> => {
      const flat = await connection.use((client) =>
        client.zrangebyscore(keys.of(key), now - DAY_MILLIS, maxTime, "WITHSCORES"),
      );
      return flat.flatMap((member, index) => (index % 2 === 0 ? [[member, Number(flat[index + 1])]] : []));
    };
    const [timedOut, retired] = await Promise.all([
      readHeartbeats("workers", now - HEARTBEAT_TIMEOUT_MILLIS),
      readHeartbeats("dead-workers", now),
    ]);
    const dead: DeadWorker[] = [
      ...(await Promise.all(timedOut.map(([id, heartbeatAt]) => this.#readWorker(id, heartbeatAt)))).flat(),
      ...retired.map(([info, heartbeatAt]) => ({
        ...JSON.parse(info),
        lastHeartbeat: new Date(heartbeatAt).toISOString(),
      })),
    ];
    return dead
      .map(({ id, machine, zone, lastHeartbeat }) => ({ id, machine, zone, lastHeartbeat }))
      .sort((a, b) => b.lastHeartbeat.localeCompare(a.lastHeartbeat));
  }

  /** Stores `commands` for the worker's next heartbeat. `reference` is a worker id, or a unique prefix of one. */
  async sendCommands(reference: string, commands: WorkerCommands): Promise<void> {
    const { connection, keys } = this.#backend;
    const ids = (await this.listLive())
      .map(({ id }) => id)
      .filter((id) => reference && id.startsWith(reference));
    const id = ids.includes(reference) ? reference : ids.length === 1 ? ids[0] : undefined;
    if (!id) {
      const reason = ids.length > 1 ? "several workers start with" : "there is no live worker";
      throw new HostwaveError(
        "worker_not_found",
        `${reason} ${JSON.stringify(reference)}. "hostwave workers" lists them.`,
      );
    }
    await connection.use((client) => client.hset(keys.worker(id), commands));
  }

  /** Removes a worker and its queue, and reassigns its hosts. */
  async retire(worker: string, { died = false } = {}): Promise<void> {
    while (await this.#backend.transition<boolean>("fleet/retire-worker", { worker, died }));
    await this.#backend.waitForFollowUps();
    await (await this.#backend.loadQueues()).removeWorkerQueue(worker);
  }

  async #readWorker(id: string, heartbeatAt: number): Promise<(WorkerInfo & WorkerRecord)[]> {
    const { connection, keys } = this.#backend;
    const [[info, drain], hosts] = await connection.use((client) =>
      Promise.all([client.hmget(keys.worker(id), "info", "drain"), client.scard(keys.worker(id, "hosts"))]),
    );
    if (!info) return [];
    const record: WorkerRecord = JSON.parse(info);
    const draining = record.draining || Boolean(drain);
    // A worker that shares this process's secret resumes work as soon as this process starts a run.
    const [localFingerprint] = this.#backend.sealer.fingerprints;
    const wrongSecret =
      Boolean(record.wrongSecret) && !(localFingerprint && record.secrets.includes(localFingerprint));
    return [{ ...record, draining, wrongSecret, hosts, lastHeartbeat: new Date(heartbeatAt).toISOString() }];
  }
}
