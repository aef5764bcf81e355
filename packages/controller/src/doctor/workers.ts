import type { WorkerInfo } from "#core/model/run";
import { hasMatchingSecret } from "#core/secrets/seal";
import { isWeakSecret } from "#core/settings";
import { VERSION } from "#core/version";
import { createDiagnosticFactory, type Diagnostic } from "./diagnostic.ts";

/** With a lower limit on open files, a worker on a large fleet has to reconnect constantly. */
const LOW_FILE_LIMIT = 4096;
const CREATE_SECRET_ADVICE =
  'Make one with "openssl rand -hex 32", and set it as HOSTWAVE_SECRET here and on every worker.';

const formatWorkerIds = (workers: WorkerInfo[]): string => workers.map(({ id }) => id).join(", ");

export function checkWorkers(workers: WorkerInfo[]): Diagnostic[] {
  const { ok, warning, problem } = createDiagnosticFactory("workers");
  if (workers.length === 0) return [problem("no worker is alive", 'Start one with "hostwave worker".')];
  const zones = [...new Set(workers.map(({ zone }) => zone))].sort();
  const diagnostics = [
    ok(`${workers.length} alive, for ${zones.length === 1 ? "the zone" : "the zones"} ${zones.join(", ")}`),
  ];
  const otherVersionWorkers = workers.filter(({ version }) => version !== VERSION);
  if (otherVersionWorkers.length > 0)
    diagnostics.push(
      warning(
        `${formatWorkerIds(otherVersionWorkers)}: the version differs from this command's, ${VERSION}`,
        "Upgrade whichever is older.",
      ),
    );
  const limited = workers.filter(({ fileLimit, hosts }) => fileLimit < Math.max(LOW_FILE_LIMIT, hosts));
  const lowest = Math.min(...workers.map(({ fileLimit }) => fileLimit));
  diagnostics.push(
    limited.length === 0
      ? ok(`the lowest file limit is ${lowest}`)
      : warning(
          `${formatWorkerIds(limited)}: a file limit as low as ${lowest}, so with more hosts than that each poll reconnects`,
          'Raise it with "ulimit -n 65536", or LimitNOFILE=65536 under systemd.',
        ),
  );
  return diagnostics;
}

/** `fingerprints` are those of this process's `secrets`. */
export function checkSecrets(secrets: string[], fingerprints: string[], workers: WorkerInfo[]): Diagnostic[] {
  const { ok, warning, problem } = createDiagnosticFactory("secret");
  const allFingerprints = [fingerprints, ...workers.map((worker) => worker.secrets)];
  if (allFingerprints.every((workerFingerprints) => workerFingerprints.length === 0)) {
    return [
      warning(
        "there is none, so whoever can write to Redis can run commands on the fleet",
        CREATE_SECRET_ADVICE,
      ),
    ];
  }
  // Each process encrypts with its first secret, so every other process must have that secret.
  const canDecryptFrom = (readerFingerprints: string[], [first]: string[]): boolean =>
    hasMatchingSecret(readerFingerprints, first);
  const mismatchedWorkers = workers.filter(
    ({ secrets: workerFingerprints }) =>
      !canDecryptFrom(workerFingerprints, fingerprints) || !canDecryptFrom(fingerprints, workerFingerprints),
  );
  const incompatibleWorkers = workers.filter(
    ({ secrets: workerFingerprints }) =>
      !allFingerprints.every((other) => canDecryptFrom(workerFingerprints, other)),
  );
  if (mismatchedWorkers.length + incompatibleWorkers.length > 0) {
    return [
      problem(
        `HOSTWAVE_SECRET differs between here and ${formatWorkerIds(mismatchedWorkers.length > 0 ? mismatchedWorkers : incompatibleWorkers)}, so one side cannot decrypt the other's runs`,
        "Give every controller and worker the same one. To rotate it, list both everywhere before you put the new one first.",
      ),
    ];
  }
  return [
    secrets.some(isWeakSecret)
      ? warning("it is short enough to guess", CREATE_SECRET_ADVICE)
      : ok("every live worker shares it"),
  ];
}
