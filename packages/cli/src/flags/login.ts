import { type Command, Option } from "commander";
import type { LoginOptions } from "#controller/api/options";
import type { HostKeyChecking } from "#core/model/target";
import { addAliases } from "./alias.ts";
import { parseNonEmpty, parseSeconds } from "./values.ts";

/** The part of a login that a worker can also be given, as the default for runs that name none. */
interface SshFlags {
  user?: string;
  privateKey?: string;
  sshConfig?: string;
  knownHosts?: string;
  hostKeyChecking?: HostKeyChecking;
}

export interface LoginFlags extends SshFlags {
  connection?: string;
  timeout?: number;
  sshCommonArgs?: string;
  sshExtraArgs?: string;
  askPass?: boolean;
  connectionPasswordFile?: string;
  askKeyPass?: boolean;
  keyPassphraseFile?: string;
  freshLogin?: boolean;
  become?: boolean;
  becomeUser?: string;
  becomeMethod?: string;
  becomeExe?: string;
  becomeFlags?: string;
  askBecomePass?: boolean;
  becomePasswordFile?: string;
}

export function addSshFlags(command: Command): Command {
  const hostKeyChecking = new Option(
    "--host-key-checking <policy>",
    "for unknown host keys (default: strict)",
  );
  command
    .optionsGroup("Login:")
    .option("-u, --user <name>", "log in as this user", parseNonEmpty)
    .option("--private-key <file>", "log in with this key", parseNonEmpty)
    .option("--ssh-config <file>", "read this instead of ~/.ssh/config", parseNonEmpty)
    .option("--known-hosts <file>", "read this instead of ~/.ssh/known_hosts", parseNonEmpty)
    .addOption(hostKeyChecking.choices(["strict", "accept-new", "off"]));
  addAliases(command, "--private-key", "--key-file");
  return command;
}

export function addLoginFlags(command: Command): Command {
  addSshFlags(command)
    .option("-c, --connection <kind>", "ssh (the default), ssh2, openssh or local")
    .option("-T, --timeout <seconds>", "how long to wait for a login", parseSeconds)
    .option("--ssh-common-args <args>", "options for ssh, such as -o ProxyJump=bastion")
    .option("--ssh-extra-args <args>", "additional options for ssh")
    .option("-k, --ask-pass", "ask for the login password")
    .option("--connection-password-file <file>", "read it from a file or script")
    .option("--ask-key-pass", "ask for the private key's passphrase")
    .option("--key-passphrase-file <file>", "read it from a file or script")
    .option("--fresh-login", "open new connections instead of reusing a worker's")
    .optionsGroup("Become:")
    .option("-b, --become", "run as another user")
    .option("--become-user <name>", "that user (default: root)", parseNonEmpty)
    .option("--become-method <method>", "sudo (the default), su or doas")
    .option("--become-exe <program>", "call this instead of the method's own program", parseNonEmpty)
    .option("--become-flags <flags>", "flags for it, such as -i")
    .option("-K, --ask-become-pass", "ask for the become password")
    .option("--become-password-file <file>", "read it from a file or script");
  addAliases(command, "--connection-password-file", "--conn-pass-file");
  addAliases(command, "--become-password-file", "--become-pass-file");
  return command;
}

/** Converts `flags` to library options, except for the passwords. */
export function toLoginOptions(flags: LoginFlags): LoginOptions {
  return {
    user: flags.user,
    privateKey: flags.privateKey,
    sshConfig: flags.sshConfig,
    knownHosts: flags.knownHosts,
    hostKeyChecking: flags.hostKeyChecking,
    connection: flags.connection,
    connectTimeout: flags.timeout,
    sshCommonArgs: flags.sshCommonArgs,
    sshExtraArgs: flags.sshExtraArgs,
    freshLogin: flags.freshLogin,
    become: flags.become,
    becomeUser: flags.becomeUser,
    becomeMethod: flags.becomeMethod,
    becomeExe: flags.becomeExe,
    becomeFlags: flags.becomeFlags,
  };
}
