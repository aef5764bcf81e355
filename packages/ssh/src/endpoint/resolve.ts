import { join } from "node:path";
import type { Connection } from "#core/model/target";
import { parseSshArguments } from "../config/arguments.ts";
import { createDirective } from "../config/directive.ts";
import { applyConfig, type ConfigContext, type ConfigSource } from "../config/evaluate.ts";
import { type Setting, type SettingSource, Settings } from "../config/settings.ts";
import { expandCommand, resolveAddress } from "../config/tokens.ts";
import { createSettingError, createUnreadableFileError } from "../connect-errors.ts";
import { isExistingPath } from "../file-cache.ts";
import { type LocalEnvironment, resolveLocalPath } from "../local-environment.ts";
import type { DialerOptions } from "../transport.ts";
import { buildEndpoint, type Endpoint } from "./endpoint.ts";
import { checkSettings } from "./local-execution-checks.ts";

type ConnectionOverrides = Pick<Connection, "user" | "port" | "knownHosts" | "hostKeyChecking">;

interface Hop extends Pick<Connection, "user" | "port"> {
  alias: string;
  source: SettingSource;
}

const systemConfig = "/etc/ssh/ssh_config";
const MAX_HOPS = 8;

/**
 * Applies the worker's SSH set-up to a connection. The first of these to give a setting wins: the
 * connection, its SSH arguments, the worker's own flags, the user's SSH config, and the system's.
 */
export async function resolveEndpoint(
  connection: Connection,
  local: LocalEnvironment,
  { defaults, allowLocal }: Pick<DialerOptions, "defaults" | "allowLocal">,
): Promise<Endpoint> {
  const { directives, configFile } = parseSshArguments(connection.sshArgs ?? []);
  const files = listConfigFiles(configFile ?? connection.sshConfig, defaults.sshConfig, local);
  const config: ConfigContext = { files, local, allowLocal };
  const hasIdentityFile = directives.some(({ keyword }) => keyword === "identityfile");
  const keyFile = connection.keyFile ?? (hasIdentityFile ? undefined : defaults.keyFile);
  const keyPath = keyFile === undefined ? undefined : resolveLocalPath(keyFile, local);
  const { keyPassphrase: passphrase, timeout } = connection;

  function addOverrides(
    settings: Settings,
    { user, port, knownHosts, hostKeyChecking }: ConnectionOverrides,
    source: SettingSource,
  ): void {
    const isWorkerFile = knownHosts === defaults.knownHosts;
    const add = (name: string, value: string, from = source): void =>
      settings.add(createDirective(name, value, "Connection settings"), from);
    if (user !== undefined) add("User", user);
    if (port !== undefined) add("Port", String(port));
    if (knownHosts)
      add("UserKnownHostsFile", knownHosts.replaceAll("%", "%%"), isWorkerFile ? "worker" : source);
    if (hostKeyChecking) add("StrictHostKeyChecking", hostKeyChecking === "strict" ? "yes" : hostKeyChecking);
  }

  /** Adds the config files' settings, and returns those that were there before. */
  async function applyConfigFiles(alias: string, settings: Settings): Promise<Setting[]> {
    const commandLine = settings.list();
    await applyConfig(alias, settings, config);
    if (!allowLocal) checkSettings(settings);
    return commandLine;
  }

  function parseProxyJump(alias: string, settings: Settings): Hop[] {
    const setting = settings.get("proxyjump");
    if (!setting || setting.args[0].toLowerCase() === "none") return [];
    const list = expandCommand(setting.args[0], setting.location, resolveAddress(alias, settings), local);
    return list.split(",").map((text) => parseHop(text, setting));
  }

  /** The last of `hops`, reached through those before it. */
  async function resolveJumpHost(hops: Hop[], depth: number): Promise<Endpoint | undefined> {
    const hop = hops.at(-1);
    if (!hop) return undefined;
    if (depth > MAX_HOPS) {
      const advice = `Is it its own jump host? Give it "ProxyJump none".`;
      throw createSettingError(
        `ProxyJump ${hop.alias}`,
        `the chain is longer than ${MAX_HOPS} hosts. ${advice}`,
      );
    }
    const settings = new Settings();
    addOverrides(settings, hop, hop.source);
    addOverrides(
      settings,
      { knownHosts: connection.knownHosts, hostKeyChecking: connection.hostKeyChecking },
      "run",
    );
    addOverrides(
      settings,
      { knownHosts: defaults.knownHosts, hostKeyChecking: defaults.hostKeyChecking },
      "worker",
    );
    if (hops.length > 1) settings.add(createDirective("ProxyCommand", "none", hop.alias), "worker");
    const commandLine = await applyConfigFiles(hop.alias, settings);
    for (const directive of directives) {
      if (/^(userknownhostsfile|stricthostkeychecking)$/.test(directive.keyword))
        settings.add(directive, "run");
    }
    const jump = await resolveJumpHost(
      hops.length > 1 ? hops.slice(0, -1) : parseProxyJump(hop.alias, settings),
      depth + 1,
    );
    // Offer the target's key to the jump host too, but not its password, which the jump host could read.
    const key = keyPath === undefined ? undefined : { path: keyPath, kind: "default" as const };
    return buildEndpoint(hop.alias, settings, config, {
      passphrase,
      timeout,
      commandLine,
      jump,
      keyFile: key,
      password: undefined,
    });
  }

  const alias = connection.address.replace(/^\[(.*)\]$/, "$1");
  const settings = new Settings();
  addOverrides(settings, connection, "run");
  for (const directive of directives) settings.add(directive, "run");
  addOverrides(settings, defaults, "worker");
  const commandLine = await applyConfigFiles(alias, settings);
  return buildEndpoint(alias, settings, config, {
    passphrase,
    timeout,
    commandLine,
    jump: await resolveJumpHost(parseProxyJump(alias, settings), 1),
    keyFile: keyPath === undefined ? undefined : { path: keyPath, kind: "named" },
    password: connection.password,
  });
}

/** As with `ssh -F`, a named file replaces the system's config as well as the user's. */
function listConfigFiles(
  runConfig: string | undefined,
  workerConfig: string | undefined,
  local: LocalEnvironment,
): ConfigSource[] {
  const defaultPath = join(local.home, ".ssh", "config");
  const named = runConfig ?? workerConfig;
  if (named === "none") return [];
  if (named === undefined) {
    return [
      { path: defaultPath, source: "worker" },
      { path: systemConfig, source: "system" },
    ];
  }
  const path = resolveLocalPath(named, local);
  if (!isExistingPath(path)) throw createUnreadableFileError(path, "there is no such SSH config file");
  return [{ path, source: path === resolveLocalPath(workerConfig ?? defaultPath, local) ? "worker" : "run" }];
}

function parseHop(text: string, { location, source }: Setting): Hop {
  const [, user, bracketed, unbracketed, port] =
    /^(?:ssh:\/\/)?(?:(.+)@)?(?:\[([^\]]+)\]|([^:@[\]]+))(?::(\d+))?$/.exec(text) ?? [];
  const alias = bracketed ?? unbracketed;
  if (alias === undefined)
    throw createSettingError(location, `ProxyJump takes [user@]host[:port], not "${text}".`);
  return { alias, user, port: port === undefined ? undefined : Number(port), source };
}
