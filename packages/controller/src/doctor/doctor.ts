import type { InventoryOptions, LoginOptions } from "../api/options.ts";
import { type ContextOptions, openContext } from "../context/context.ts";
import { checkEncryptionAvailable } from "../draft/draft.ts";
import { draftTask } from "../draft/task.ts";
import { checkAnsible } from "./ansible.ts";
import type { Diagnostic } from "./diagnostic.ts";
import { checkHosts } from "./hosts.ts";
import { checkRedis, checkScripts } from "./redis.ts";
import { checkSecrets, checkWorkers } from "./workers.ts";

export type HostsToCheck = InventoryOptions & LoginOptions & { pattern: string };

/** Checks the set-up, and the hosts if any are named. */
export async function runDiagnostics(
  options: ContextOptions,
  hostsToCheck?: HostsToCheck,
): Promise<Diagnostic[]> {
  const draft = hostsToCheck && (await draftTask({ ...hostsToCheck, module: "ping", args: "" }));
  const context = await openContext(options);
  try {
    const { store } = context;
    if (draft) checkEncryptionAvailable(draft, store.backend.sealer);
    const scriptDiagnostic = await checkScripts(store);
    if (scriptDiagnostic) return [scriptDiagnostic];
    const workers = await store.workerRegistry.listLive();
    return [
      ...(await checkRedis(store)),
      ...checkWorkers(workers),
      ...checkSecrets(options.secrets, store.backend.sealer.fingerprints, workers),
      await checkAnsible(),
      ...(draft ? await checkHosts(context, [...draft.hosts]) : []),
    ];
  } finally {
    await context.close();
  }
}
