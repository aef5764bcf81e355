import { type AnsibleConfig, loadAnsibleConfig } from "#ansible/config/config";
import { type LoginDefaults, toAbsolutePath } from "#ansible/inventory/destination";
import { type Inventory, loadInventory } from "#ansible/inventory/load";
import type { InventoryOptions, LoginOptions } from "../api/options.ts";

/** The inputs of every run: Ansible's configuration, the inventory and the login defaults. */
export interface RunInputs {
  config: AnsibleConfig;
  inventory: Inventory;
  login: LoginDefaults;
}

export async function loadInputs(
  options: InventoryOptions & LoginOptions,
  playbookDir?: string,
): Promise<RunInputs> {
  const config = loadAnsibleConfig();
  const inventory = await loadInventory({
    sources: [options.inventory ?? []].flat(),
    extraVars: [options.extraVars ?? []].flat(),
    vaultPasswordFiles: [options.vaultPasswordFile ?? []].flat(),
    vaultPasswords: options.vaultPassword === undefined ? [] : [options.vaultPassword],
    playbookDir,
    onWarning: options.onWarning,
  });
  return { config, inventory, login: buildLoginDefaults(options, config) };
}

function buildLoginDefaults(options: LoginOptions, config: AnsibleConfig): LoginDefaults {
  const cwd = process.cwd();
  const resolvePath = (file: string | undefined): string | undefined =>
    file && (file === "none" ? file : toAbsolutePath(file, cwd));
  const becomeMethod = options.becomeMethod ?? config.becomeMethod;
  const methodUsers: Record<string, string | undefined> = {
    sudo: config.sudoUser,
    su: config.suUser,
    doas: config.doasUser,
  };
  return {
    cwd,
    user: options.user ?? config.remoteUser,
    port: config.remotePort,
    privateKey: resolvePath(options.privateKey ?? config.privateKeyFile),
    keyPassphrase: options.keyPassphrase,
    password: options.password,
    connection: options.connection ?? config.transport,
    connectTimeout: options.connectTimeout ?? config.timeout,
    sshConfig: resolvePath(options.sshConfig),
    sshExecutable: config.sshExecutable,
    sshArgs: config.sshArgs,
    sshCommonArgs: options.sshCommonArgs ?? config.sshCommonArgs,
    sshExtraArgs: options.sshExtraArgs ?? config.sshExtraArgs,
    knownHosts: resolvePath(options.knownHosts),
    hostKeyChecking: options.hostKeyChecking ?? (config.hostKeyChecking === false ? "off" : undefined),
    become: options.become ?? config.become,
    becomeUser: options.becomeUser ?? methodUsers[becomeMethod ?? "sudo"] ?? config.becomeUser,
    becomeMethod,
    becomePassword: options.becomePassword,
    becomeExe: options.becomeExe,
    becomeFlags: options.becomeFlags,
    becomeConfig: {
      sudo: { exe: config.sudoExe ?? config.becomeExe, flags: config.sudoFlags ?? config.becomeFlags },
      su: { exe: config.suExe ?? config.becomeExe, flags: config.suFlags ?? config.becomeFlags },
      doas: { exe: config.doasExe ?? config.becomeExe, flags: config.doasFlags ?? config.becomeFlags },
    },
    tempDir: config.asyncDir ?? config.remoteTmp,
    loginEpoch: options.freshLogin ? "start" : undefined,
    shell: config.executable,
  };
}
