import pLimit from "p-limit";
import { HostwaveError } from "#core/errors";
import type { HostCheckResult } from "#core/model/host-query";
import { describeLogoutRisk } from "#core/model/logout";
import { StoreError } from "#store/redis/errors";
import type { NewHost } from "#store/runs/submission";
import type { Context } from "../context/context.ts";
import { createDiagnosticFactory, type Diagnostic } from "./diagnostic.ts";

const HOST_CONCURRENCY = 32;
const MIB = 2 ** 20;
const MIN_FREE_BYTES = 100 * MIB;

/** Has workers log in to each host as a run would. Nothing is launched. */
export async function checkHosts(context: Context, hosts: NewHost[]): Promise<Diagnostic[]> {
  return (await pLimit(HOST_CONCURRENCY).map(hosts, (host) => checkHost(context, host))).flat();
}

async function checkHost({ hostQueries, origin }: Context, { target, zone }: NewHost): Promise<Diagnostic[]> {
  const { name, destination } = target;
  const { problem } = createDiagnosticFactory(name);
  if (!destination) return [problem(target.error?.message ?? "", "Correct the host's variables.")];
  try {
    return evaluateHost(name, await hostQueries.send({ kind: "check", destination, origin }, { zone }));
  } catch (error) {
    if (!(error instanceof HostwaveError) || error instanceof StoreError) throw error;
    // An error's first sentence is its cause, and the rest is its fix.
    const [, cause = error.message, fix] = /^(.+?)\.\s+(\p{Lu}.*)$/su.exec(error.message) ?? [];
    return [problem(cause, fix ?? "Check that the worker can log in to it with ssh.")];
  }
}

export function evaluateHost(name: string, inspection: HostCheckResult): Diagnostic[] {
  const { user, dir, freeBytes } = inspection;
  const { ok, warning, problem } = createDiagnosticFactory(name);
  const free = freeBytes === undefined ? "" : `, with ${Math.floor(freeBytes / MIB)} MiB free`;
  const diagnostics: Diagnostic[] = [];
  const risk = describeLogoutRisk(inspection);
  if (risk) diagnostics.push(problem(risk.cause, risk.fix));
  if (freeBytes !== undefined && freeBytes < MIN_FREE_BYTES) {
    diagnostics.push(
      warning(
        `${dir} is nearly full${free}`,
        "Free some space, or set hostwave_job_dir to another directory.",
      ),
    );
  }
  return diagnostics.length > 0 ? diagnostics : [ok(`${user} can keep jobs in ${dir}${free}`)];
}
