import { readFileSync } from "node:fs";
import { exitWithError, trySetupCommand } from "../step.js";

/** Set during our own `npm ci`, whose `prepare` script would otherwise recurse into this module. */
export const isInstalling = process.env.HOSTWAVE_INSTALLING === "1";

/** Runs `npm ci`, unless node_modules already holds what the lock file asks for. */
export function ensureNpmPackages() {
  const locked = Object.entries(readJson("package-lock.json").packages);
  const isMissing = ([directory, { version, optional, devOptional }]) =>
    directory && !optional && !devOptional && readJson(`${directory}/package.json`)?.version !== version;
  if (!locked.some(isMissing)) return;

  console.error("Installing the npm packages in package-lock.json into node_modules.");
  // The flags undo what `npm install --global GIT_URL` and `npm pack --dry-run` hand down to their scripts.
  const flags = ["--include=dev", "--global=false", "--location=project", "--dry-run=false", "--prefix=."];
  const env = { ...process.env, HOSTWAVE_INSTALLING: "1" };
  if (!trySetupCommand(["npm", "ci", ...flags, "--no-audit", "--no-fund"], { env }))
    exitWithError("`npm ci` failed.");
}

function readJson(file) {
  try {
    return JSON.parse(readFileSync(file, "utf8"));
  } catch {
    return undefined;
  }
}
