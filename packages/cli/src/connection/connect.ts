import type { Fleet } from "#controller/api/fleet";
import type { Worker, WorkerOptions } from "#worker/api";
import type { ConnectOptions } from "./options.ts";
import { resolveConnection } from "./resolve.ts";

/** Opens a fleet, to start, follow and control runs. If no Redis URL is set, it uses the local stack. */
export async function connect(options: ConnectOptions = {}): Promise<Fleet> {
  const [{ openFleet }, target] = await Promise.all([
    import("#controller/fleet"),
    resolveConnection(options),
  ]);
  // From here on, the fleet's own connection keeps a local stack up.
  return openFleet(target).finally(target.release);
}

/** Starts a worker in this process. With no Redis named, it joins the local stack. */
export async function startWorker(options: WorkerOptions = {}): Promise<Worker> {
  const [{ runWorker }, target] = await Promise.all([import("#worker/worker"), resolveConnection(options)]);
  const starting = runWorker({
    ...options,
    redis: target.redis,
    prefix: target.prefix,
    secret: target.secrets,
    // Only this user can reach a local stack, and its runs expect every worker to act for them.
    allowLocal: options.allowLocal ?? target.isLocalStack,
  });
  starting.then((worker) => worker.closed).then(target.release, target.release);
  return starting;
}
