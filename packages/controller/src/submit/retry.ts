import type { Action } from "#ansible/modules/model/action";
import { UsageError } from "#core/errors";
import type { FinalState } from "#core/model/outcome";
import type { Policy } from "#core/model/plan";
import { DEFAULT_ZONE } from "#core/model/run";
import type { RunOnceBatch } from "#playbook/plan/playbook-plan";
import type { Plan } from "#playbook/plan/run-plan";
import { packSecrets } from "#playbook/plan/serialization";
import { buildPlaybookRetry, type RetriedHost } from "#playbook/retry/retry-plan";
import type { StoredRun } from "#store/runs/stored-run";
import type { IndexedHost } from "#store/schema/records";
import type { RetryOptions } from "../api/options.ts";
import type { RunDraft } from "../draft/draft.ts";
import { loadInputs } from "../draft/inputs.ts";
import { containsSecret } from "../draft/play.ts";

export interface RetryDraftOptions extends RetryOptions {
  /** The states that the user named. */
  states?: FinalState[];
  /** For a resume, from `readResumeState`. */
  runOnceHistory?: RunOnceBatch[];
}

/** Drafts a run of the same task, under the same limits, on `selectedHosts`. */
export async function draftRetry(
  run: StoredRun,
  selectedHosts: IndexedHost[],
  options: RetryDraftOptions = {},
): Promise<RunDraft> {
  const [{ metadata, progress }, { plan: originalPlan, settings, payloads }, targets] = await Promise.all([
    run.read(),
    run.readSpec<Plan>(),
    run.readTargets<Action>(selectedHosts.map(({ index }) => index)),
  ]);
  const {
    plan,
    hosts,
    containsSecrets = false,
    variables = [],
  } = await buildRetryPlan(run, originalPlan, selectedHosts, options);
  const originalProvenance = await run.readProvenance();
  return {
    provenance: {
      ...originalProvenance,
      variables: [...new Set([...(originalProvenance?.variables ?? []), ...variables])],
    },
    metadata: { ...metadata, task: run.decryptTask(metadata), retryOf: run.id },
    plan,
    settings,
    policy: removePastDeadline(progress.policy),
    hosts: targets.map((target, offset) => ({
      target,
      zone: selectedHosts[offset]?.zone ?? DEFAULT_ZONE,
      limitKeys: selectedHosts[offset]?.limitKeys,
      batchLimitKeys: selectedHosts[offset]?.batchLimitKeys,
      windowIndex: selectedHosts[offset]?.windowIndex,
      ...hosts[offset],
    })),
    payloads: Object.entries(payloads).map(([id, size]) => ({
      id,
      size,
      read: () => run.readPayload(id, size),
    })),
    // The original run already passed the confirmation for unlimited runs.
    hasConcurrencyLimit: true,
    containsSecrets,
  };
}

/** Removes an expired deadline, which would otherwise cancel the retried hosts again. */
function removePastDeadline(policy: Policy): Policy {
  const { deadline, ...rest } = policy.timing ?? {};
  return deadline && deadline <= Date.now() ? { ...policy, timing: rest } : policy;
}

interface RetryPlan {
  plan: Plan;
  hosts: RetriedHost[];
  /** Whether it has gained a secret that the first run did not have. */
  containsSecrets?: boolean;
  /** The names of the extra variables that it was given. */
  variables?: string[];
}

async function buildRetryPlan(
  run: StoredRun,
  originalPlan: Plan,
  selectedHosts: IndexedHost[],
  options: RetryDraftOptions,
): Promise<RetryPlan> {
  const { resume = false, extraVars, vaultPassword, vaultPasswordFile } = options;
  const indexes = selectedHosts.map(({ index }) => index);
  if (originalPlan.kind === "playbook") {
    if (resume && originalPlan.settings.hasSequentialJids) {
      throw new UsageError(
        `run ${run.id} was stored by a release that did not record where each host stopped. Retry it without --resume.`,
      );
    }
    const providedVariables =
      extraVars &&
      (await loadInputs({ inventory: "localhost,", extraVars, vaultPassword, vaultPasswordFile })).inventory
        .extraVars;
    const names: string[] = [];
    for await (const page of run.readHostPages()) names.push(...page.map(({ name }) => name));
    const retried = await buildPlaybookRetry(originalPlan, run, {
      names,
      retriedIndexes: indexes,
      resume,
      runOnceHistory: options.runOnceHistory,
      repeatableStates: options.states,
      extraVars: providedVariables ?? {},
    });
    return {
      ...retried,
      variables: Object.keys(providedVariables ?? {}),
      containsSecrets: containsSecret(packSecrets(providedVariables ?? {})),
    };
  }
  if (resume || [extraVars ?? []].flat().length > 0)
    throw new UsageError(`run ${run.id} is not a play. Retry it without --resume and -e.`);
  return { plan: originalPlan, hosts: [] };
}
