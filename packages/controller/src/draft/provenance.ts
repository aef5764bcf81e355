import { execFile } from "node:child_process";
import { hash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { dirname } from "node:path";
import { promisify } from "node:util";
import type { Provenance } from "#core/model/run";

const GIT_TIMEOUT_MILLIS = 5000;

/**
 * Builds the audit log's record of the request. Variables' values may be secret, so only their names are recorded.
 */
export async function buildProvenance(
  { limit, playbook }: { limit?: string; playbook?: string },
  extraVars: object,
): Promise<Provenance> {
  const provenance = { limit, variables: Object.keys(extraVars) };
  // A playbook that is named by its collection has no file at that path.
  const bytes = playbook === undefined ? undefined : await readFile(playbook).catch(() => undefined);
  if (playbook === undefined || !bytes) return provenance;
  return { ...provenance, playbookHash: hash("sha256", bytes), ...(await readGitCommit(dirname(playbook))) };
}

async function readGitCommit(cwd: string): Promise<Pick<Provenance, "gitCommit" | "gitDirty">> {
  const args = ["describe", "--always", "--dirty", "--abbrev=64", "--exclude=*"];
  try {
    const { stdout } = await promisify(execFile)("git", args, { cwd, timeout: GIT_TIMEOUT_MILLIS });
    const [gitCommit, dirty] = stdout.trim().split("-");
    return { gitCommit, gitDirty: dirty !== undefined };
  } catch {
    // git is not installed, or the playbook is not in a repository.
    return {};
  }
}
