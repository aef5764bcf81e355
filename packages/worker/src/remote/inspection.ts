import type { HostCheckResult } from "#core/model/host-query";
import type { HostIdentity } from "#core/model/job";
import type { LogoutRisks } from "#core/model/logout";
import { toSingleLine } from "#ssh/login-errors";
import { isKilledAtLogout } from "./logind.ts";
import { NAME_PATTERN, NO_BOOT_ID, TICKS_PER_SECOND } from "./paths.ts";
import type { ReplyReader } from "./shell/reply-reader.ts";

export function parseIdentity(reply: ReplyReader): HostIdentity {
  reply.readOneOf("identity");
  const user = reply.readText(/^\P{Cc}{1,256}$/u);
  const dir = reply.readText(/^\/[^\0]{0,4096}$/);
  const dirId = reply.readText(NAME_PATTERN);
  const boot = reply.readText(NAME_PATTERN);
  return {
    user,
    dir,
    dirId,
    boot: boot === NO_BOOT_ID ? "" : boot,
    clock: reply.readCount() / TICKS_PER_SECOND,
  };
}

export function parseDiagnostics(reply: ReplyReader, { user, dir }: HostIdentity): HostCheckResult {
  const kibibytes = reply.readText(/^-?\d*$/);
  const processGroups = reply.readOneOf("setsid", "perl", "bash");
  return {
    user,
    dir,
    freeBytes: kibibytes === "" ? undefined : Math.max(0, Number(kibibytes)) * 1024,
    processGroups,
    ...parseLogoutRisks(reply),
  };
}

export function parseLogoutRisks(reply: ReplyReader): LogoutRisks {
  const escapes = reply.readOneOf("", "escapes") === "escapes";
  const unit = toSingleLine(reply.readText());
  const logindKills = isKilledAtLogout(reply.readText(), reply.readText(), reply.readText());
  if (escapes) return { killUserProcesses: false };
  return unit ? { killUserProcesses: false, connectionUnit: unit } : { killUserProcesses: logindKills };
}
