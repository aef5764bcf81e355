import { describeAction } from "#ansible/modules/model/action";
import type { TaskPlan, TaskStart } from "#playbook/plan/run-plan";
import type { LaunchOptions } from "../api/options.ts";
import type { Preview } from "../api/reports.ts";
import { assignBatches } from "./batches.ts";
import { draftTask, type TaskDraft } from "./task.ts";

/** Previews an ad hoc run, without connecting to Redis or a host. */
export async function previewRun(options: LaunchOptions): Promise<Preview> {
  return previewTask(await draftTask(options));
}

export function previewTask({ plan, policy, schedule, ...draft }: TaskDraft): Preview {
  const hosts = [...draft.hosts];
  const { times, byWindow } = schedule.computeStartTimes(hosts);
  const batches = assignBatches(policy.stages?.[0]?.sizes, hosts, ({ batchLimitKeys }) => batchLimitKeys);
  return {
    hosts: batches.flatMap((members, batch) =>
      members.map(({ target, zone, windowIndex = 0 }) => ({
        host: target.name,
        batch: batch + 1,
        zone,
        ...(byWindow[windowIndex] && { startAt: byWindow[windowIndex] }),
        ...(target.error
          ? { error: target.error }
          : { command: describeCommand({ ...plan, ...target }, plan) }),
      })),
    ),
    batches: batches.map(({ length }) => length),
    maxRunning: policy.maxRunning,
    maxFail: policy.maxFail,
    ...times,
  };
}

/** If the first job is only preparatory, its command is uninformative, so the module name is returned instead. */
function describeCommand({ action, job }: TaskStart, { call }: TaskPlan): string {
  return action && (!job?.key || action.module === "copy") ? describeAction(action) : call.module;
}
