import { randomBytes } from "node:crypto";
import type { Fleet } from "#controller/api/fleet";
import { createTestProject, type TestProject, type TestProjectOptions } from "./project.ts";
import { type RedisOptions, startRedis, type TestRedis } from "./redis.ts";
import { startWorkerProcess, type WorkerProcess, type WorkerProcessOptions } from "./worker.ts";

export interface TestFleetOptions extends TestProjectOptions {
  /** How many worker processes to start with. 1 by default. */
  workers?: number;
  /** Flags of every `hostwave worker`. */
  workerArgs?: string[];
  /** What Node runs as a worker, in place of `hostwave worker`. */
  workerProgram?: string[];
  redis?: RedisOptions;
}

/** A test project with its own Redis and worker processes. */
export interface TestFleet extends TestProject {
  readonly redis: TestRedis;
  readonly secret: string;
  /** Every worker started so far, in order, dead ones included. */
  readonly workers: WorkerProcess[];
  /** `args` follow `workerArgs`, and `env` is merged into the fleet's. */
  startWorker(options?: WorkerProcessOptions): Promise<WorkerProcess>;
  /** The library, in this process and from source. Give `launch` the fleet's `inventory`. */
  connect(): Promise<Fleet>;
}

/**
 * Starts an sshd, a Redis and workers. Disposal ends them, with the jobs that still run.
 *
 *     await using fleet = await startTestFleet({ hosts: 5, workers: 2 });
 *     const { code } = await fleet.hostwave(["run", "all", "--", fleet.executionLog.append]);
 */
export async function startTestFleet(options: TestFleetOptions = {}): Promise<TestFleet> {
  const project = await createTestProject(options);
  try {
    const redis = project.addDisposable(await startRedis(options.redis));
    const secret = randomBytes(32).toString("hex");
    const { env } = project;
    Object.assign(env, { HOSTWAVE_REDIS_URL: redis.url, HOSTWAVE_SECRET: secret }, options.env);

    const fleet: TestFleet = {
      ...project,
      redis,
      secret,
      workers: [],
      async startWorker(workerOptions = {}) {
        const args = [...(options.workerArgs ?? []), ...(workerOptions.args ?? [])];
        const worker = await startWorkerProcess({
          cwd: project.dir,
          program: options.workerProgram,
          ...workerOptions,
          args,
          env: { ...env, ...workerOptions.env },
        });
        fleet.workers.push(project.addDisposable(worker));
        return worker;
      },
      async connect() {
        const { connect } = await import("../../packages/cli/src/library.ts");
        const { HOSTWAVE_REDIS_URL, HOSTWAVE_PREFIX, HOSTWAVE_SECRET } = env;
        return project.addDisposable(
          await connect({ redis: HOSTWAVE_REDIS_URL, prefix: HOSTWAVE_PREFIX, secret: HOSTWAVE_SECRET }),
        );
      },
    };
    const starting = Array.from({ length: options.workers ?? 1 }, () => fleet.startWorker());
    // Every worker must be registered for disposal before one failure disposes of the project.
    await Promise.allSettled(starting);
    await Promise.all(starting);
    return fleet;
  } catch (error) {
    await project[Symbol.asyncDispose]();
    throw error;
  }
}
