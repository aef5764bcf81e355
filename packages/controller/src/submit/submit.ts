import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { customAlphabet } from "nanoid";
import { HostwaveError } from "#core/errors";
import { storeRun } from "#store/runs/submission";
import type { InventoryOptions, LoginOptions, RolloutOptions } from "../api/options.ts";
import { type Context, getOperatorId, getUserName } from "../context/context.ts";
import { checkEncryptionAvailable, MAX_HOSTS_UNCONFIRMED, type RunDraft } from "../draft/draft.ts";

// A letter comes first, so that no tool reads an id as a number.
const generateIdPrefix = customAlphabet("abcdefghijkmnopqrstuvwxyz", 1);
const generateIdSuffix = customAlphabet("0123456789abcdefghijkmnopqrstuvwxyz", 11);

type Submission = RolloutOptions &
  LoginOptions &
  Pick<InventoryOptions, "onWarning"> & { onRepeat?: () => void };

/** Stores a draft and returns the run's id. From then on, the workers need nothing of this process. */
export async function submitDraft(context: Context, draft: RunDraft, options: Submission): Promise<string> {
  const { store, origin } = context;
  const { plan, settings, policy, hosts, payloads, savedJob } = draft;
  const { idempotencyKey, confirm, by: user = getUserName() } = options;
  checkEncryptionAvailable(draft, store.backend.sealer);
  await context.ensureLocalStack?.();
  await checkAgainstWorkers(context, options);
  if (
    !draft.hasConcurrencyLimit &&
    hosts.length > MAX_HOSTS_UNCONFIRMED &&
    confirm &&
    !(await confirm(hosts.length))
  ) {
    throw new HostwaveError("declined", "the run was not confirmed, so nothing was started.");
  }

  const needsApproval = savedJob?.approvers !== undefined && !draft.isScheduled;
  const stagingId = generateIdPrefix() + generateIdSuffix();
  const id = draft.id ?? stagingId;
  const digest = idempotencyKey && hashDraft(draft);
  await store.ensureId();
  const stored = await storeRun(store.backend, {
    id,
    stagingId,
    provenance: draft.provenance,
    knownRetries: draft.knownRetries,
    metadata: { ...draft.metadata, job: savedJob?.name, startedBy: { user, machine: hostname() } },
    operator: getOperatorId(options.by),
    policy,
    spec: {
      plan,
      settings: { ...settings, origin, approvalRequestedBy: needsApproval ? user : undefined },
      digest,
      savedJob,
    },
    hosts,
    payloads,
    idempotencyKey,
  });
  if (stored !== id && (await store.getRun(stored).readSpec()).digest !== digest) {
    throw new HostwaveError(
      "idempotency_conflict",
      `that idempotency key belongs to run ${stored}, which has another task or other hosts. Nothing was started; use a new key.`,
    );
  }
  if (stored !== id) options.onRepeat?.();
  return stored;
}

/**
 * Hashes the task and hosts, to detect a reused idempotency key. Login options are excluded, since a retried CI job
 * often has its key at another path.
 */
function hashDraft({ plan, hosts }: RunDraft): string {
  const hash = createHash("sha256").update(JSON.stringify({ ...plan, login: undefined }));
  for (const { target } of hosts) {
    hash.update(JSON.stringify([target.name, target.action, target.destination?.become?.user]));
  }
  return hash.digest("hex");
}

async function checkAgainstWorkers(
  { store }: Context,
  { privateKey, sshConfig, notify, onWarning }: Submission,
): Promise<void> {
  const missing = [privateKey, sshConfig].find(
    (file) => file && !/^(~|none$)/.test(file) && !existsSync(file),
  );
  if (!missing && !notify) return;
  const workers = await store.workerRegistry.listLive();
  // Such files are read on the workers, and one on another machine may well have them.
  if (missing && workers.every(({ machine }) => machine === hostname())) {
    const flag = missing === privateKey ? "--private-key" : "--ssh-config";
    throw new HostwaveError(
      "file_not_found",
      `there is no file ${missing}. Check the path given to ${flag}.`,
    );
  }
  const origin = notify && new URL(notify).origin;
  if (origin && !workers.some(({ notifyOrigins }) => notifyOrigins.includes(origin))) {
    onWarning?.(
      `No live worker may post to ${origin}. Start one with it in HOSTWAVE_NOTIFY_ORIGINS, and with HOSTWAVE_NOTIFY_SECRET.`,
    );
  }
}
