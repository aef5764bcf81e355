import { buildAsyncStatusOutcome, DEFAULT_ACTION } from "#ansible/modules/jobs/async-status";
import { type Action, type AsyncStatusAction, getOutputLimit } from "#ansible/modules/model/action";
import type { JobStatus } from "#core/model/job";
import { isFinal } from "#core/model/outcome";
import { formatJid } from "#core/model/run";
import type { Destination } from "#core/model/target";
import { maskOutcome, maskValue } from "#jinja/values/mask";
import type { JobResult } from "#playbook/plan/program";
import type { Plan, TaskStart } from "#playbook/plan/run-plan";
import { StoreError } from "#store/redis/errors";
import type { StoredRun } from "#store/runs/stored-run";
import type { Store } from "#store/store";
import type { HostSession } from "../remote/session.ts";
import { readHostSecrets } from "./masked-output.ts";
import { buildRegisteredResult } from "./registered-output.ts";

const JID_PATTERN = /^[\w-][\w.-]{0,127}$/;

export interface StatusRequest {
  action: AsyncStatusAction & Pick<Action, "secrets">;
  host: string;
  /** The action of the queried job, if the calling program knows it. */
  queriedAction?: Action;
  /** The background job handle of the queried job, if the calling program has it. */
  queriedHandle?: string;
  destination: Destination;
  maxOutput: number;
  isRegistered?: boolean;
}

/** Implements `async_status`. It queries the host directly, and launches no job. */
export async function queryJobStatus(
  store: Store,
  session: HostSession,
  request: StatusRequest,
): Promise<JobResult> {
  const { action, host, destination, isRegistered } = request;
  if (!JID_PATTERN.test(action.jid)) return { outcome: buildAsyncStatusOutcome(action, { kind: "absent" }) };
  const [runId = "", ...rest] = action.jid.split(".");
  const run = store.getRun(runId);
  const record = await run.findHost(host);
  // The job's action determines how its output is parsed. It is unknown if the run has expired or uses another
  // secret.
  const latestJob =
    record && !request.queriedAction
      ? await readLatestAdHocJob(run, record.index).catch(() => undefined)
      : undefined;
  const isCurrentJob =
    record && (rest.length === 0 || (latestJob?.isMultiJob && rest[0] === String(record.index)));
  const jid = isCurrentJob ? formatJid(runId, record.index, record.job ?? 0) : action.jid;

  const { dir } = await session.inspect(destination.jobDir, { tempDir: destination.tempDir, jid });
  const job = { dir, jid };
  const queriedAction = request.queriedAction ?? latestJob?.action;
  const maxOutput = getOutputLimit(queriedAction ?? action, request.maxOutput, isRegistered);
  // A module call that consists of several jobs is running until the last one has ended.
  const status: JobStatus =
    isCurrentJob && latestJob?.isMultiJob && !isFinal(record.state)
      ? { kind: "running" }
      : await session.poll(job, { maxOutput, settle: true });
  const handle: { sentAt?: number } = JSON.parse(request.queriedHandle ?? "{}");
  const startedAt = handle.sentAt ?? (latestJob && record?.launchedAt);
  const outcome = buildAsyncStatusOutcome({ jid, mode: action.mode }, status, queriedAction, {
    directory: dir,
    startedAt,
  });
  if (action.mode === "cleanup" && outcome.state === "ok") await session.clean(job);
  const jobResult: JobResult =
    isRegistered && action.mode !== "cleanup" && status.kind === "exited"
      ? buildRegisteredResult(outcome, status, {
          action: queriedAction ?? DEFAULT_ACTION,
          maxOutput: request.maxOutput,
        })
      : { outcome };
  if (request.queriedAction) return jobResult;
  // The calling program masks its own vault values after registering the result, so only the others are masked
  // here.
  const secrets = new Set(await readJobSecrets(run, jid)).difference(new Set(action.secrets));
  return {
    outcome: maskOutcome(jobResult.outcome, secrets),
    reportedOutput: maskValue(jobResult.reportedOutput, secrets),
  };
}

/** Returns no secrets if `run` has expired or is encrypted with another secret. */
async function readJobSecrets(run: StoredRun, jid: string): Promise<string[]> {
  try {
    return await readHostSecrets(run, Number(jid.split(".")[1]));
  } catch (error) {
    if (error instanceof StoreError) throw error;
    return [];
  }
}

/** Returns the latest job of the host at `index`, or undefined if `run` is not an ad hoc run. */
async function readLatestAdHocJob(
  run: StoredRun,
  index: number,
): Promise<{ action?: Action; isMultiJob: boolean } | undefined> {
  const [{ plan }, [target]] = await Promise.all([run.readSpec<Plan>(), run.readTargets<Action>([index])]);
  if (plan.kind !== "task") return undefined;
  const [latest] = plan.module ? ((await run.readPlayStates([index])) as (TaskStart | undefined)[]) : [];
  return { action: latest?.action ?? target?.action ?? plan.action, isMultiJob: plan.module !== undefined };
}
