import { hash } from "node:crypto";
import { existsSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { join, resolve } from "node:path";
import type { Origin } from "#core/model/target";

/** The working directory and environment that `ssh` would inherit from its parent shell. */
export interface LocalEnvironment {
  readonly cwd: string;
  readonly home: string;
  readonly env: Readonly<Record<string, string>>;
  /** Equal for equal directories and environments. */
  readonly digest: string;
}

export const localAccount = findAccount();

const environmentByOrigin = new WeakMap<Origin, LocalEnvironment>();

export function getLocalEnvironment(origin: Origin): LocalEnvironment {
  return environmentByOrigin.getOrInsertComputed(origin, () => {
    const all = { PATH: process.env.PATH ?? "/usr/bin:/bin", HOME: homedir(), ...origin.env };
    // These give access to the whole fleet, so no proxy command or local job may see them.
    const entries = Object.entries(all).filter(([name]) => !/^HOSTWAVE_(.*SECRET|REDIS_URL)$/.test(name));
    const digest = hash("sha256", JSON.stringify([origin.cwd, entries]), "base64url");
    return { cwd: origin.cwd, home: all.HOME, env: Object.fromEntries(entries), digest };
  });
}

export function resolveLocalPath(path: string, { cwd, home }: LocalEnvironment): string {
  const tilde = /^~([^/]*)(.*)$/s.exec(path);
  const isLocalHome = tilde && (tilde[1] === "" || tilde[1] === localAccount.name);
  return isLocalHome ? join(home, tilde[2] ?? "") : resolve(cwd, path);
}

/**
 * Returns options that start a child process in its own session, where it cannot prompt or receive Ctrl-C.
 */
export function getSpawnOptions({ cwd, env }: LocalEnvironment): {
  cwd: string;
  env: NodeJS.ProcessEnv;
  detached: true;
} {
  return { cwd: existsSync(cwd) ? cwd : "/", env, detached: true };
}

function findAccount(): { name: string; home: string } {
  try {
    const { username, homedir: home } = userInfo();
    return { name: username, home };
  } catch {
    // A container may run under a uid that has no entry in /etc/passwd.
    return { name: process.env.USER ?? process.env.LOGNAME ?? "nobody", home: "/" };
  }
}
