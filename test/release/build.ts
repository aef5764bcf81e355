import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import envPaths from "env-paths";
import { repositoryRoot } from "../fleet/build.ts";

/** The released commit that writes each Redis format. */
const RELEASES = {
  1: "6b9bbe4b734c7077488fd82af6a8d70a37efbe7b",
  2: "32a097b028dd5c70e6d67f1b989ea8271ac68f0b",
};

export type ReleasedFormat = keyof typeof RELEASES;

/** Why the release cannot be built here, or undefined if it can. */
export function getReleaseSkipReason(format: ReleasedFormat = 1): string | undefined {
  const commit = RELEASES[format];
  const { status } = spawnSync("git", ["cat-file", "-e", `${commit}^{commit}`], { cwd: repositoryRoot });
  return status === 0 ? undefined : `this clone lacks the released commit ${commit.slice(0, 7)}`;
}

/** The released command. It is built once, from its own lock file, and kept in the user's cache. */
export function ensureReleaseBuild(format: ReleasedFormat = 1): string {
  const { cache } = envPaths("hostwave-tests", { suffix: "" });
  const directory = join(cache, RELEASES[format]);
  const command = join(directory, "dist/hostwave.js");
  if (existsSync(command)) return command;

  mkdirSync(cache, { recursive: true });
  const temporaryDirectory = mkdtempSync(`${directory}-`);
  try {
    buildRelease(temporaryDirectory, RELEASES[format]);
    // Another clone may have built it meanwhile.
    if (!existsSync(command)) renameSync(temporaryDirectory, directory);
  } finally {
    rmSync(temporaryDirectory, { recursive: true, force: true });
  }
  return command;
}

function buildRelease(cwd: string, commit: string): void {
  const archive = join(cwd, "release.tar");
  execFileSync("git", ["archive", "--output", archive, commit], { cwd: repositoryRoot });
  execFileSync("tar", ["-xf", archive], { cwd });
  const flags = ["--include=dev", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"];
  execFileSync("npm", ["ci", "--prefix=.", ...flags], { cwd, stdio: "pipe" });
  execFileSync(process.execPath, ["scripts/build.js", "--no-types"], { cwd });
}
