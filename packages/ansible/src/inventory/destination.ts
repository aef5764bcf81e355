import { resolve } from "node:path";
import { HostwaveError } from "#core/errors";
import type { Become, Connection, Destination, HostKeyChecking } from "#core/model/target";
import { splitWords } from "#core/text/words";
import { stripBuiltinPrefix } from "#jinja/environment/plugin-name";
import { isTemplate, type Scope } from "#jinja/environment/scope";
import { parseBoolean, toText } from "#jinja/values/conversion";
import { evaluateExpression } from "../templating/render.ts";

/** Connection settings from flags and `ansible.cfg`. Host variables override them. */
export interface LoginDefaults {
  /** The base directory of relative paths. */
  cwd: string;
  user?: string;
  port?: number;
  privateKey?: string;
  keyPassphrase?: string;
  password?: string;
  connection?: string;
  connectTimeout?: number;
  sshConfig?: string;
  sshExecutable?: string;
  sshArgs?: string;
  sshCommonArgs?: string;
  sshExtraArgs?: string;
  knownHosts?: string;
  hostKeyChecking?: HostKeyChecking;
  become?: boolean;
  becomeUser?: string;
  becomeMethod?: string;
  becomePassword?: string;
  becomeExe?: string;
  becomeFlags?: string;
  /** The `ansible.cfg` settings of each become method. Flags and keywords override them. */
  becomeConfig?: Record<BecomeMethod, { exe?: string; flags?: string }>;
  shell?: string;
  /** These two are explained in `Destination`. */
  tempDir?: string;
  loginEpoch?: string;
}

const BECOME_METHODS = ["sudo", "su", "doas"] as const;
type BecomeMethod = (typeof BECOME_METHODS)[number];

const TRANSPORTS = new Map<string, Connection["transport"]>([
  ["ssh", undefined],
  ["smart", undefined],
  ["paramiko", undefined],
  ["paramiko_ssh", undefined],
  ["ssh2", "ssh2"],
  ["openssh", "openssh"],
  ["local", "local"],
]);

/** These variables change how a host is authenticated, so setting one is an error rather than ignored. */
const UNSUPPORTED = ["ansible_private_key", "ansible_ssh_private_key", "ansible_ssh_pkcs11_provider"];

/** Returns the first of the host variables `names` that is set and not empty, rendered as a string. */
export function getHostSetting(scope: Scope, ...names: string[]): string | undefined {
  for (const name of names) {
    const stored = scope.findLayer(name)?.variables[name];
    if (stored === undefined || stored === null) continue;
    const isLiteral =
      typeof stored === "string"
        ? !isTemplate(stored)
        : typeof stored !== "object" && typeof stored !== "function";
    const text = isLiteral ? String(stored) : toText(evaluateExpression(name, scope) ?? "");
    if (text !== "") return text;
  }
  return undefined;
}

/**
 * Resolves the connection and become settings of the host `name`. Throws `bad_setting` for an unsupported
 * value.
 */
export function resolveDestination(name: string, scope: Scope, defaults: LoginDefaults): Destination {
  const host = new HostSettings(name, scope);
  const connection = resolveConnection(host, defaults);
  const jobDir = host.getText("hostwave_job_dir");
  return {
    connection,
    become: resolveBecome(host, defaults, connection.user),
    jobDir,
    tempDir: jobDir
      ? undefined
      : (host.getText("ansible_async_dir", "ansible_remote_tmp") ?? defaults.tempDir),
    shell: host.getText("ansible_shell_executable") ?? defaults.shell,
    loginEpoch: defaults.loginEpoch,
  };
}

// Where a variable has two names, the older one takes precedence, as in Ansible.

function resolveConnection(host: HostSettings, defaults: LoginDefaults): Connection {
  const plugin = stripBuiltinPrefix(host.getText("ansible_connection") ?? defaults.connection ?? "ssh");
  if (!TRANSPORTS.has(plugin))
    host.reject(`the connection "${plugin}" is not supported. Use ssh, ssh2, openssh or local`);
  const address = host.getText("ansible_ssh_host", "ansible_host") ?? host.name;
  const transport = TRANSPORTS.get(plugin);
  if (transport === "local") return { address, transport };

  const unsupported = UNSUPPORTED.find((name) => host.getText(name));
  if (unsupported)
    host.reject(`${unsupported} is not supported. Use a key file, the agent or ssh's own configuration`);
  const port = host.getNumber("ansible_ssh_port", "ansible_port") ?? defaults.port;
  if (port !== undefined && (!Number.isInteger(port) || port > 65535)) host.reject(`${port} is not a port`);
  const keyFile =
    host.getText("ansible_ssh_private_key_file", "ansible_private_key_file") ?? defaults.privateKey;
  const checksHostKey = host.getFlag("ansible_ssh_host_key_checking", "ansible_host_key_checking");
  const sshArgs = [
    host.getText("ansible_ssh_args") ?? defaults.sshArgs,
    host.getText("ansible_ssh_common_args") ?? defaults.sshCommonArgs,
    host.getText("ansible_ssh_extra_args") ?? defaults.sshExtraArgs,
  ].flatMap((line) => (line ? host.splitArguments(line, "ssh arguments") : []));

  return {
    address,
    transport,
    port,
    user: host.getText("ansible_ssh_user", "ansible_user") ?? defaults.user,
    keyFile: keyFile && toAbsolutePath(keyFile, defaults.cwd),
    keyPassphrase:
      host.getText("ansible_ssh_private_key_passphrase", "ansible_private_key_passphrase") ??
      defaults.keyPassphrase,
    password:
      host.getText("ansible_ssh_password", "ansible_ssh_pass", "ansible_password") ?? defaults.password,
    sshArgs: sshArgs.length > 0 ? sshArgs : undefined,
    sshExecutable: host.getText("ansible_ssh_executable") ?? defaults.sshExecutable,
    sshConfig: defaults.sshConfig,
    knownHosts: defaults.knownHosts,
    hostKeyChecking:
      checksHostKey === false
        ? "off"
        : checksHostKey && defaults.hostKeyChecking === "off"
          ? undefined
          : defaults.hostKeyChecking,
    timeout: host.getNumber("ansible_ssh_timeout", "ansible_timeout") ?? defaults.connectTimeout,
  };
}

function resolveBecome(
  host: HostSettings,
  defaults: LoginDefaults,
  login: string | undefined,
): Become | undefined {
  if (!(host.getFlag("ansible_become") ?? defaults.become)) return undefined;
  const methodName = host.getText("ansible_become_method") ?? defaults.becomeMethod ?? "sudo";
  const name = stripBuiltinPrefix(methodName).replace(/^community\.general\./, "");
  const getBecomeOption = (option: string): string | undefined =>
    host.getText(`ansible_${name}_${option}`, `ansible_become_${option}`);
  const user = getBecomeOption("user") ?? defaults.becomeUser ?? "root";
  if (user === login) return undefined;
  if (user.startsWith("-")) host.reject(`the become user "${user}" is not a user's name`);

  const method =
    BECOME_METHODS.find((known) => known === name) ??
    host.reject(`the become method "${methodName}" is not supported. Use sudo, su or doas`);
  const configured = defaults.becomeConfig?.[method];
  const exe = (getBecomeOption("exe") ?? defaults.becomeExe ?? configured?.exe)?.trim();
  const flags = getBecomeOption("flags") ?? defaults.becomeFlags ?? configured?.flags ?? "";
  const defaultFlags = method === "sudo" ? /^(\s*-[HSn]+)*\s*$/ : /^\s*$/;
  return {
    user,
    password: getBecomeOption("pass") ?? host.getText("ansible_become_password") ?? defaults.becomePassword,
    method: method === "sudo" ? undefined : method,
    exe: exe && exe !== method ? host.splitArguments(exe, "become_exe") : undefined,
    flags: defaultFlags.test(flags) ? undefined : host.splitArguments(flags, "become_flags"),
  };
}

/** Resolves `path` against `cwd`. A path that starts with `~` is unchanged, and the worker expands it. */
export function toAbsolutePath(path: string, cwd: string): string {
  return /^[~/]/.test(path) ? path : resolve(cwd, path);
}

let lastSplit = { line: "", words: [] as string[] };

class HostSettings {
  readonly name: string;
  readonly #scope: Scope;

  constructor(name: string, scope: Scope) {
    this.name = name;
    this.#scope = scope;
  }

  getText(...names: string[]): string | undefined {
    return getHostSetting(this.#scope, ...names);
  }

  getNumber(...names: string[]): number | undefined {
    const text = this.getText(...names);
    if (text === undefined) return undefined;
    return Number(text) > 0
      ? Number(text)
      : this.reject(`${names.at(-1)} must be a number above 0, not "${text}"`);
  }

  getFlag(...names: string[]): boolean | undefined {
    const text = this.getText(...names);
    if (text === undefined) return undefined;
    return parseBoolean(text) ?? this.reject(`${names.at(-1)} must be true or false, not "${text}"`);
  }

  /** Splits `line` into shell words. The last result is cached, because most hosts have the same value. */
  splitArguments(line: string, description: string): string[] {
    try {
      if (line !== lastSplit.line) lastSplit = { line, words: splitWords(line) };
      return lastSplit.words;
    } catch {
      return this.reject(`a quote is not closed in its ${description}`);
    }
  }

  reject(message: string): never {
    throw new HostwaveError("bad_setting", `${this.name}: ${message}.`);
  }
}
