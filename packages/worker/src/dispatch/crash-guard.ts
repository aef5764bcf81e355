import pLimit from "p-limit";
import { HostwaveError } from "#core/errors";
import type { HostError } from "#core/model/outcome";
import type { HostLease } from "#store/runs/lease";

const MAX_WORKER_DEATHS = 3;

const WORKERS_DIED_ERROR: HostError = {
  code: "workers_died",
  message: `${MAX_WORKER_DEATHS} workers died while they evaluated this host's step, so it is not tried again. Look for an expression or a lookup that takes too much memory.`,
};

/** A crash counts against every evaluation in the process, so hosts with repeated crashes are evaluated serially. */
const runSerially = pLimit(1);

/**
 * Evaluates a host's step, and prevents it from crashing one worker after another. At `MAX_WORKER_DEATHS`, the
 * program is told only to fail the step. If that also crashes a worker, the host ends without calling its program.
 */
export function evaluateWithCrashGuard<Result>(
  lease: HostLease,
  evaluate: (evaluationError?: HostError) => Promise<Result>,
): Promise<Result> {
  const { workerDeaths = 0 } = lease.hostStatus;
  if (workerDeaths === 0) return evaluate();
  if (workerDeaths > MAX_WORKER_DEATHS)
    throw new HostwaveError(WORKERS_DIED_ERROR.code, WORKERS_DIED_ERROR.message);
  const recordAndEvaluate = async (): Promise<Result> => {
    await lease.beginEvaluation();
    return evaluate(workerDeaths === MAX_WORKER_DEATHS ? WORKERS_DIED_ERROR : undefined);
  };
  return workerDeaths === 1 ? recordAndEvaluate() : runSerially(recordAndEvaluate);
}
