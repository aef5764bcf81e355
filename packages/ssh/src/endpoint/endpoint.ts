import { join } from "node:path";
import type { HostKeyChecking } from "#core/model/target";
import { selectSendEnvVariables } from "../config/environment.ts";
import type { ConfigContext } from "../config/evaluate.ts";
import type { Setting, Settings } from "../config/settings.ts";
import { type Address, expandCommand, expandPath, resolveAddress } from "../config/tokens.ts";
import { gatherIdentities, type Identities, type KeySettings } from "../credentials/identities.ts";
import type { HostKeyPolicy } from "../host-keys/policy.ts";
import { resolveLocalPath } from "../local-environment.ts";

/** One SSH server, with all connection settings resolved. */
export interface Endpoint extends Address {
  /** `host:port`, for messages and as the key of handshake limits. */
  readonly hostPort: string;
  readonly jump: Endpoint | undefined;
  readonly proxyCommand: string | undefined;
  readonly hostKeys: HostKeyPolicy;
  readonly keys: KeySettings;
  readonly identities: Identities;
  readonly password: string | undefined;
  /** The allowed authentication methods, in order of preference. */
  readonly methods: readonly string[];
  /** The socket of the agent that the host may use. */
  readonly forwardAgent: string | undefined;
  /** The variables that `SendEnv` passes on. */
  readonly sendEnv: Record<string, string>;
  /** In seconds. */
  readonly timeout: number;
  readonly keepalive: { interval: number; count: number };
  readonly settings: Settings;
  /** The settings that did not come from a config file. */
  readonly commandLine: readonly Setting[];
  readonly config: ConfigContext;
}

/** Inputs to `buildEndpoint` that are not SSH config directives. */
interface EndpointInputs {
  commandLine: readonly Setting[];
  jump: Endpoint | undefined;
  keyFile: { path: string; kind: "named" | "default" } | undefined;
  passphrase: string | undefined;
  password: string | undefined;
  timeout: number | undefined;
}

const defaultKeys = ["id_ed25519", "id_ecdsa", "id_rsa", "id_ed25519_sk", "id_ecdsa_sk"];
const DEFAULT_TIMEOUT = 10;
const MAX_SECONDS = 86_400;

const checkingByWord: Record<string, HostKeyChecking> = {
  yes: "strict",
  true: "strict",
  // A worker cannot prompt.
  ask: "strict",
  "accept-new": "accept-new",
  no: "off",
  false: "off",
  off: "off",
};

type ResolvePaths = (setting: Setting | undefined) => string[] | undefined;

export async function buildEndpoint(
  alias: string,
  settings: Settings,
  config: ConfigContext,
  inputs: EndpointInputs,
): Promise<Endpoint> {
  const { local } = config;
  const address = resolveAddress(alias, settings);
  const resolvePaths: ResolvePaths = (setting) =>
    setting?.args
      .filter((word) => word !== "none")
      .map((word) => resolveLocalPath(expandPath(word, setting.location, address, local), local));
  const resolveAgentSocket = (setting: Setting | undefined): string | undefined => {
    const variable = /^(?:\$(\w+)|(SSH_AUTH_SOCK))$/.exec(setting?.args[0] ?? "SSH_AUTH_SOCK");
    return variable ? local.env[variable[1] ?? "SSH_AUTH_SOCK"] || undefined : resolvePaths(setting)?.[0];
  };

  const keys: KeySettings = {
    files: listKeyFiles(settings, resolvePaths, inputs.keyFile, local.home),
    passphrase: inputs.passphrase,
    agent: resolveAgentSocket(settings.get("identityagent")),
    identitiesOnly: settings.getBoolean("identitiesonly") ?? false,
  };
  const proxy = settings.get("proxycommand");
  const forwarding = settings.getString("forwardagent") ?? "no";
  const forwarded = /^(yes|true)$/i.test(forwarding) ? "identityagent" : "forwardagent";
  return {
    hostPort: `${address.host.includes(":") ? `[${address.host}]` : address.host}:${address.port}`,
    jump: inputs.jump,
    proxyCommand:
      proxy && proxy.text !== "none"
        ? expandCommand(removeQuietFlags(proxy.text), proxy.location, address, local)
        : undefined,
    hostKeys: buildHostKeyPolicy(address, settings, resolvePaths, config),
    keys,
    identities: await gatherIdentities(keys),
    password: inputs.password,
    methods: listAuthMethods(settings),
    forwardAgent: /^(no|false)$/i.test(forwarding) ? undefined : resolveAgentSocket(settings.get(forwarded)),
    sendEnv: selectSendEnvVariables(settings, local.env),
    timeout: Math.min(
      inputs.timeout || settings.getSeconds("connecttimeout") || DEFAULT_TIMEOUT,
      MAX_SECONDS,
    ),
    // Keepalives cannot be disabled, because nothing else detects an unresponsive host.
    keepalive: {
      interval: Math.min(settings.getSeconds("serveraliveinterval") || 10, MAX_SECONDS),
      count: settings.getInteger("serveralivecountmax", 0, 1_000_000) || 2,
    },
    settings,
    commandLine: inputs.commandLine,
    config,
    ...address,
  };
}

/**
 * Removes quiet flags from an `ssh -W` proxy command. They would suppress authentication errors, and only the
 * worker reads its stderr.
 */
export function removeQuietFlags(command: string): string {
  if (!/^(exec\s+)?(\S*\/)?ssh\s[^;&|`(]*$/.test(command) || !/\s-q?W/.test(command)) return command;
  return command.replace(/\s-(q|o\s*LogLevel=quiet)(?=\s|$)/gi, "").replace(/(\s-)q(?=W)/, "$1");
}

/** The jump hosts of an endpoint, and then the endpoint itself. */
export function listHops(endpoint: Endpoint): Endpoint[] {
  return endpoint.jump ? [...listHops(endpoint.jump), endpoint] : [endpoint];
}

function listKeyFiles(
  settings: Settings,
  resolvePaths: ResolvePaths,
  keyFile: EndpointInputs["keyFile"],
  home: string,
): KeySettings["files"] {
  const listed = settings.getAll("identityfile");
  const configured = listed.flatMap((setting) => resolvePaths(setting) ?? []);
  const files = configured.map((path) => ({ path, kind: "configured" as const }));
  if (keyFile?.kind === "named") return [keyFile, ...files.filter(({ path }) => path !== keyFile.path)];
  const defaultPaths = listed.length > 0 ? [] : defaultKeys.map((name) => join(home, ".ssh", name));
  return [
    ...files,
    ...(keyFile ? [keyFile] : []),
    ...defaultPaths.map((path) => ({ path, kind: "default" as const })),
  ];
}

function buildHostKeyPolicy(
  address: Address,
  settings: Settings,
  resolvePaths: ResolvePaths,
  config: ConfigContext,
): HostKeyPolicy {
  const named = settings.get("userknownhostsfile");
  const defaultPath = join(config.local.home, ".ssh", "known_hosts");
  const userFiles = resolvePaths(named) ?? [defaultPath, `${defaultPath}2`];
  // A run also controls the path if the worker's setting has a `%` token and the run uses a name such as
  // ../.profile.
  const isRunControlled =
    named?.source === "run" ||
    (/%[hknr]/.test(named?.text ?? "") && /\//.test(Object.values(address).join()));
  return {
    checking: settings.getChoice("stricthostkeychecking", checkingByWord) ?? "strict",
    name: address.keyAlias ?? (address.port === 22 ? address.host : `[${address.host}]:${address.port}`),
    bareName: address.keyAlias ?? address.host,
    userFiles,
    globalFiles: resolvePaths(settings.get("globalknownhostsfile")) ?? [
      "/etc/ssh/ssh_known_hosts",
      "/etc/ssh/ssh_known_hosts2",
    ],
    writableFile: config.allowLocal || !isRunControlled ? userFiles[0] : undefined,
  };
}

function listAuthMethods(settings: Settings): string[] {
  const allowed = new Map([
    ["publickey", !/^(no|false)$/i.test(settings.getString("pubkeyauthentication") ?? "yes")],
    ["password", settings.getBoolean("passwordauthentication")],
    ["keyboard-interactive", settings.getBoolean("kbdinteractiveauthentication")],
  ]);
  const preferred = settings.getString("preferredauthentications")?.split(",") ?? [...allowed.keys()];
  return preferred.filter((method) => allowed.get(method) !== false);
}
