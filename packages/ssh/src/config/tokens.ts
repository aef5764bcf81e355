import { createHash } from "node:crypto";
import { hostname } from "node:os";
import { createSettingError } from "../connect-errors.ts";
import { type LocalEnvironment, localAccount } from "../local-environment.ts";
import type { Settings } from "./settings.ts";

/** The host, port and user, according to the settings that have been applied so far. */
export interface Address {
  /** The requested name, before `HostName` is applied. */
  readonly alias: string;
  readonly host: string;
  readonly port: number;
  readonly user: string;
  readonly keyAlias: string | undefined;
}

/** Returns the host name in its original case, which is what `Match exec` receives. */
export function resolveHostName(alias: string, settings: Settings): string {
  const named = settings
    .getString("hostname")
    ?.replace(/%([h%])/g, (_, token) => (token === "h" ? alias : "%"));
  return validateName(named ?? alias, "host name");
}

export function resolveAddress(alias: string, settings: Settings): Address {
  const host = resolveHostName(alias, settings);
  const keyAlias = settings.getString("hostkeyalias")?.toLowerCase();
  return {
    alias: validateName(alias, "host name"),
    // The zone of an IPv6 address names an interface, in which case matters.
    host: host.includes("%") ? host : host.toLowerCase(),
    port: settings.getInteger("port", 1, 65_535) ?? 22,
    user: validateName(settings.getString("user") ?? localAccount.name, "user name"),
    keyAlias: keyAlias === undefined ? undefined : validateName(keyAlias, "HostKeyAlias"),
  };
}

const safeNames = {
  "host name": /^(?!-)[\p{L}\p{N}_.:%+/@=-]+$/u,
  HostKeyAlias: /^(?![-@])[\p{L}\p{N}_.:%+/@=[\]-]+$/u,
  // DOMAIN\user, "first last" and machine$ are all real accounts. `expandCommand` is stricter.
  "user name": /^(?!-)[^\p{Cc}'`";&<>|(){}]+$/u,
};

/**
 * Validates `name`, which comes from a run and is substituted into the worker's proxy commands and
 * known_hosts.
 */
function validateName(name: string, kind: keyof typeof safeNames): string {
  if (safeNames[kind].test(name)) return name;
  throw createSettingError(JSON.stringify(name), `this is not a valid ${kind}.`);
}

export function expandCommand(
  text: string,
  location: string,
  address: Address,
  local: LocalEnvironment,
): string {
  return text.replace(/%(.?)/gs, (_, token) => {
    if (token === "r") checkUserForCommands(address.user);
    return expandToken(token, location, address, local);
  });
}

/** Throws if a shell would split or expand `user`. */
export function checkUserForCommands(user: string): void {
  if (/[\s*?[]|\$.|\\$/.test(user)) {
    throw createSettingError(JSON.stringify(user), "this user name cannot be passed to a command safely.");
  }
}

/** Expands `%` tokens such as `%h`, and `${VARIABLE}`. */
export function expandPath(
  text: string,
  location: string,
  address: Address,
  local: LocalEnvironment,
): string {
  return text.replace(/%(.?)|\$\{(\w+)\}/gs, (_, token, variable) => {
    if (variable === undefined) return expandToken(token, location, address, local);
    const value = local.env[variable];
    if (value === undefined) throw createSettingError(location, `the variable ${variable} is not set.`);
    return value;
  });
}

function expandToken(token: string, location: string, address: Address, { home }: LocalEnvironment): string {
  switch (token) {
    case "%":
      return "%";
    case "C":
      return createHash("sha1")
        .update(`${hostname()}${address.host}${address.port}${address.user}`)
        .digest("hex");
    case "d":
      return home;
    case "h":
      return address.host;
    case "i":
      return String(process.getuid?.());
    case "k":
      return address.keyAlias ?? address.alias;
    case "L":
      return hostname().replace(/\..*/, "");
    case "l":
      return hostname();
    case "n":
      return address.alias;
    case "p":
      return String(address.port);
    case "r":
      return address.user;
    case "u":
      return localAccount.name;
    default:
      throw createSettingError(location, `%${token} is not a known token. Write %% for a percent sign.`);
  }
}
