import { quoteWord } from "../config/directive.ts";
import { type Endpoint, removeQuietFlags } from "../endpoint/endpoint.ts";
import { isExistingPath } from "../file-cache.ts";
import { localAccount } from "../local-environment.ts";

export interface MasterFiles {
  readonly control: string;
  /** The file to which ssh writes an unknown host key, which the worker then verifies. */
  readonly newKeys: string;
}

/**
 * These override the config, so that the master only keeps the connection open, stays in the foreground and
 * logs its progress.
 */
const fixedOptions = [
  "ControlMaster=yes",
  "ControlPersist=no",
  "LogLevel=DEBUG1",
  "FingerprintHash=sha256",
  "ConnectionAttempts=1",
  "NumberOfPasswordPrompts=1",
  "ClearAllForwardings=yes",
  "ForwardX11=no",
  "Tunnel=no",
  "PermitLocalCommand=no",
  "RemoteCommand=none",
  "RequestTTY=no",
  "AddKeysToAgent=no",
  "UpdateHostKeys=no",
  "CheckHostIP=no",
];

/** The arguments of the `ssh` that logs in. For each option, the first value wins. */
export function buildMasterArguments(
  endpoint: Endpoint,
  files: MasterFiles,
  jumpCommand: string | undefined,
): string[] {
  const { keepalive, password, keys, settings } = endpoint;
  const configured = settings.get("proxycommand")?.text ?? "";
  const proxyCommand =
    jumpCommand ?? (removeQuietFlags(configured) !== configured && removeQuietFlags(configured));
  const options = [
    ...fixedOptions,
    `ControlPath=${quotePath(files.control)}`,
    `ConnectTimeout=${Math.ceil(endpoint.timeout) + 1}`,
    `ServerAliveInterval=${keepalive.interval}`,
    `ServerAliveCountMax=${keepalive.count}`,
    `BatchMode=${(password ?? keys.passphrase) === undefined ? "yes" : "no"}`,
    ...(password === undefined ? ["PasswordAuthentication=no", "KbdInteractiveAuthentication=no"] : []),
    // Older releases do not know this keyword, so it is only passed where it is needed.
    ...(settings.get("forkafterauthentication") ? ["ForkAfterAuthentication=no"] : []),
    ...(proxyCommand ? [`ProxyCommand=${proxyCommand}`] : []),
    ...buildSendEnvOptions(endpoint),
    ...buildHostKeyOptions(endpoint, files),
    ...buildIdentityOptions(endpoint),
    ...endpoint.commandLine
      .filter(({ keyword }) => keyword !== "proxyjump")
      .map(({ name, text }) => `${name}=${text}`),
  ];
  return [
    "-N",
    ...buildConfigArguments(endpoint),
    ...options.flatMap((option) => ["-o", option]),
    "--",
    endpoint.alias,
  ];
}

/**
 * Returns the leading arguments of a multiplexing client. `ProxyCommand=false` stops it from connecting
 * directly if the master has exited.
 */
export function buildMuxClientArguments(control: string): string[] {
  return ["-F", "/dev/null", "-o", `ControlPath=${quotePath(control)}`, "-o", "ProxyCommand=false", "-T"];
}

/** A variable is sent only if both the master and the multiplexing client list it in `SendEnv`. */
export function buildSendEnvOptions({ sendEnv }: Endpoint): string[] {
  return Object.keys(sendEnv).map((name) => `SendEnv=${quoteWord(name)}`);
}

/** A ProxyCommand, which is a shell line in which ssh expands `%`. */
export function buildProxyCommand(words: string[]): string {
  const quoted = words.map((word) => `'${word.replaceAll("'", "'\\''").replaceAll("%", "%%")}'`);
  return `${quoted.join(" ")} -W '[%h]:%p' jump`;
}

/** ssh takes the home directory from the password database, whereas the worker uses HOME. */
function isHomeOverridden({ config }: Endpoint): boolean {
  return config.local.home !== localAccount.home;
}

function buildConfigArguments(endpoint: Endpoint): string[] {
  const { files } = endpoint.config;
  const usesDefaultFiles = files.some(({ source }) => source === "system");
  if (usesDefaultFiles && !isHomeOverridden(endpoint)) return [];
  return ["-F", files.find(({ path }) => isExistingPath(path))?.path ?? "/dev/null"];
}

function buildHostKeyOptions({ hostKeys }: Endpoint, { newKeys }: MasterFiles): string[] {
  const { checking, userFiles } = hostKeys;
  const formatKnownHostsOption = (paths: readonly string[]): string =>
    `UserKnownHostsFile=${paths.map(quotePath).join(" ")}`;
  switch (checking) {
    case "strict":
      return ["StrictHostKeyChecking=yes", formatKnownHostsOption([...userFiles, newKeys])];
    case "accept-new":
      return ["StrictHostKeyChecking=accept-new", formatKnownHostsOption([newKeys, ...userFiles])];
    case "off":
      return [
        "StrictHostKeyChecking=accept-new",
        formatKnownHostsOption([newKeys]),
        "GlobalKnownHostsFile=/dev/null",
      ];
  }
}

function buildIdentityOptions(endpoint: Endpoint): string[] {
  return endpoint.keys.files
    .filter(
      ({ path, kind }) =>
        (kind !== "configured" || isHomeOverridden(endpoint)) && [path, `${path}.pub`].some(isExistingPath),
    )
    .map(({ path }) => `IdentityFile=${quotePath(path)}`);
}

function quotePath(path: string): string {
  return quoteWord(path.replaceAll("%", "%%"));
}
