import { accessSync, constants } from "node:fs";
import { HostwaveError, UsageError } from "#core/errors";
import { checkConcurrency, checkZone, DEFAULT_ZONE } from "#core/model/run";
import type { DialerOptions } from "#ssh/transport";
import type { WorkerOptions } from "./api.ts";
import type { HealthAddress } from "./maintenance/health-server.ts";

const LOG_LEVELS = ["trace", "debug", "info", "warn", "error", "fatal", "silent"];

export interface WorkerSettings {
  concurrency: number;
  zone: string;
  allowLocal: boolean;
  notifyOrigins: string[];
  notifySecret: string;
  jumpHandshakes: number;
  health: HealthAddress | undefined;
  logLevel: string;
  defaults: DialerOptions["defaults"];
}

/** Validates a worker's options, and applies the defaults. */
export function resolveWorkerSettings(options: WorkerOptions, env: NodeJS.ProcessEnv): WorkerSettings {
  const { concurrency = 64, zone = DEFAULT_ZONE, jumpHandshakes = 8, logLevel = "warn" } = options;
  const { user, privateKey, sshConfig, knownHosts, hostKeyChecking } = options;
  if (!Number.isInteger(jumpHandshakes) || jumpHandshakes < 1) {
    throw new UsageError("--jump-handshakes must be a positive integer.");
  }
  if (!LOG_LEVELS.includes(logLevel))
    throw new UsageError(`--log-level must be one of ${LOG_LEVELS.join(", ")}.`);
  checkReadable("--private-key", privateKey);
  checkReadable("--ssh-config", sshConfig);

  const notifyOrigins = (options.notifyOrigins ?? env.HOSTWAVE_NOTIFY_ORIGINS?.split(/[\s,]+/) ?? [])
    .filter(Boolean)
    .map(parseOrigin);
  const notifySecret = options.notifySecret ?? env.HOSTWAVE_NOTIFY_SECRET ?? "";
  if (notifyOrigins.length > 0 && !notifySecret) {
    throw new UsageError("a worker that posts notifications has to sign them. Set HOSTWAVE_NOTIFY_SECRET.");
  }
  return {
    concurrency: checkConcurrency(concurrency),
    zone: checkZone(zone),
    allowLocal: options.allowLocal ?? false,
    notifyOrigins,
    notifySecret,
    jumpHandshakes,
    health: options.health === undefined ? undefined : parseHealthAddress(String(options.health)),
    logLevel,
    defaults: { user, keyFile: privateKey, sshConfig, knownHosts, hostKeyChecking },
  };
}

function checkReadable(flag: string, file: string | undefined): void {
  try {
    if (file && !file.startsWith("~") && file !== "none") accessSync(file, constants.R_OK);
  } catch {
    throw new HostwaveError("file_not_found", `cannot read ${file}. Check the path given to ${flag}.`);
  }
}

function parseOrigin(text: string): string {
  if (/^https?:\/\//.test(text) && URL.canParse(text)) return new URL(text).origin;
  throw new UsageError("each origin to notify must look like https://hooks.example.com.");
}

function parseHealthAddress(text: string): HealthAddress {
  const [, host = "127.0.0.1", port] = /^(?:\[?(.+?)\]?:)?(\d{1,5})$/.exec(text) ?? [];
  if (!port || Number(port) > 65535) throw new UsageError("--health must be PORT or ADDRESS:PORT.");
  return { host, port: Number(port) };
}
