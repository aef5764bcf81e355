import { setMaxListeners } from "node:events";
import { hostname, userInfo } from "node:os";
import { HostwaveError } from "#core/errors";
import type { Origin } from "#core/model/target";
import { openStore, type Store } from "#store/store";
import { HostQueries } from "./host-queries.ts";

export interface ContextOptions {
  redis: string;
  prefix: string;
  secrets: string[];
  /** Set on the local stack, whose worker uses this process's directory and environment. */
  origin?: Origin;
  /** Returns once the local stack is up, which it starts again if it has stopped. */
  ensureLocalStack?: () => Promise<void>;
}

/** The connections and settings that all of a fleet's runs share. */
export interface Context extends Pick<ContextOptions, "origin" | "ensureLocalStack"> {
  store: Store;
  hostQueries: HostQueries;
  /** Aborts when the fleet is closed. */
  signal: AbortSignal;
  close(): Promise<void>;
}

export async function openContext({
  redis,
  prefix,
  secrets,
  origin,
  ensureLocalStack,
}: ContextOptions): Promise<Context> {
  const store = await openStore({ redis, prefix, secrets });
  const abortController = new AbortController();
  const { signal } = abortController;
  // Every event stream and every host query listens to it, so there may be many listeners.
  setMaxListeners(0, signal);
  async function close(): Promise<void> {
    abortController.abort(new HostwaveError("closed", "the fleet has been closed."));
    await store.close();
  }
  return { store, hostQueries: new HostQueries(store, signal), origin, ensureLocalStack, signal, close };
}

/** Returns the user to record for this process's actions. Under sudo, that is `SUDO_USER`. */
export function getUserName(): string {
  return process.env.SUDO_USER || getAccountName();
}

function getAccountName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under a uid that has no entry in /etc/passwd.
    return process.env.USER ?? `uid ${process.getuid?.()}`;
  }
}

/**
 * Returns the key under which `last` finds a user's latest run. It includes `SUDO_USER`, to distinguish users who
 * share an account.
 */
export function getOperatorId(user = getAccountName()): string {
  return [user, process.env.SUDO_USER ?? "", hostname()].join(" ");
}
