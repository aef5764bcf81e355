import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdtempDisposableSync, openSync, unlinkSync, writeFileSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { isDeepStrictEqual } from "node:util";
import { FileError, quoteForMessage, type Warn } from "#core/files/file-error";
import type { Variables } from "#jinja/values/variables";
import type { ProgramContext } from "../../files/program.ts";
import type { Vault } from "../../files/vault.ts";
import { findAnsible, INSTALL_HINT, resolveAnsibleProgram } from "../../installation/installation.ts";
import { parseYaml } from "../../yaml/document.ts";
import { isMapping, type Mapping, toAnsibleJson } from "../../yaml/values.ts";
import type { Graph } from "../model/graph.ts";
import { readScriptOutput } from "./script-output.ts";

export interface PluginContext extends ProgramContext {
  readonly vault: Vault;
  readonly extraVars: Variables;
  readonly onWarning: Warn;
}

const SETTINGS = {
  // Ansible would otherwise warn, and go on without the hosts of a source that failed.
  ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED: "true",
  ANSIBLE_ASK_VAULT_PASS: "false",
  ANSIBLE_FORCE_COLOR: "false",
  ANSIBLE_NOCOLOR: "true",
  ANSIBLE_VERBOSITY: "0",
  // Ansible refuses to start in a locale that is not UTF-8.
  LC_ALL: process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8",
};

/**
 * Runs `ansible-inventory` on `sources` and adds its output to `graph`, which may already contain the leading
 * sources. `file` is the source that requires Ansible, for error messages.
 */
export async function readWithAnsible(
  graph: Graph,
  sources: readonly string[],
  file: string,
  context: PluginContext,
): Promise<void> {
  const name = `ansible-inventory's listing of ${file}`;
  const document = parseYaml(await listWithAnsible(sources, file, context), name, context);
  if (!isMapping(document.value) || !isMapping(document.value._meta)) {
    throw new FileError(name, 1, "it is not one JSON object. Does a plugin print?", "inventory_plugin");
  }
  const listing = document.value as Listing;
  checkSameHosts(graph, listing, file);
  dropKnownVariables(graph, listing);
  // A later source may give these groups another parent. Groups without one are added to `all` at the end.
  for (const group of listing.all?.children?.splice(0) ?? []) graph.getOrCreateGroup(group);
  readScriptOutput(graph, document, name);
}

type Listing = { _meta: { hostvars?: Record<string, Mapping> } } & {
  [group: string]: { hosts?: unknown[]; children?: string[]; vars?: Mapping } | undefined;
};

async function listWithAnsible(
  sources: readonly string[],
  file: string,
  context: PluginContext,
): Promise<string> {
  const { vault, extraVars } = context;
  // Extra variables and passwords must not appear in an argument list, so they are passed in a private
  // directory.
  using cleanup = new DisposableStack();
  const directory = cleanup.use(mkdtempDisposableSync(join(tmpdir(), "hostwave-"))).path;
  const passwords = vault.passwords.map((password) =>
    cleanup.adopt(openUnlinkedFile(directory, password), closeSync),
  );
  const extraVarsFile = join(directory, "extra-vars.json");
  writeFileSync(extraVarsFile, JSON.stringify(toAnsibleJson(extraVars)));
  const args = [
    // With --export, a group's variables stay with the group, and so keep their precedence.
    ...["--list", "--export", `--extra-vars=@${extraVarsFile}`],
    ...passwords.map((_, index) => `--vault-password-file=/dev/fd/${3 + index}`),
    ...sources.map((source) => `--inventory=${source}`),
  ];
  return await runAnsibleInventory(args, passwords, file, context);
}

/** A file that is already unlinked cannot be left behind, even if this process is killed. */
function openUnlinkedFile(directory: string, content: string | Buffer): number {
  const path = join(directory, "password");
  const descriptor = openSync(path, "wx+", 0o600);
  unlinkSync(path);
  const bytes = Buffer.from(content);
  writeSync(descriptor, bytes, 0, bytes.length, 0);
  return descriptor;
}

async function runAnsibleInventory(
  args: string[],
  descriptors: number[],
  file: string,
  context: PluginContext,
): Promise<string> {
  const { cwd, env, onWarning } = context;
  const fail = (message: string): never => {
    throw new FileError(file, undefined, message, "inventory_plugin");
  };
  const ansible = await findAnsible(context);
  if (!ansible) return fail(`only Ansible can read this file, and it is not installed. ${INSTALL_HINT}`);
  const program = resolveAnsibleProgram(ansible, "ansible-inventory");
  const child = spawn(program, args, {
    cwd,
    env: { ...env, ...SETTINGS },
    stdio: ["ignore", "pipe", "pipe", ...descriptors],
  });
  const [[code, signal], stdout, stderr] = await Promise.all([
    once(child, "close"),
    text(child.stdout as Readable),
    text(child.stderr as Readable),
  ]).catch((error) => fail(`${program} could not run (${error.code}). Install Ansible again.`));
  const stderrText = stderr.trim().slice(0, 4000);
  if (code !== 0) fail(`ansible-inventory ended with ${signal ?? `exit code ${code}`}:\n${stderrText}`);
  if (stderrText) onWarning(`ansible-inventory: ${stderrText}`);
  return stdout;
}

/** Ansible does not read standard input, and names the hosts of a pssh file differently. */
function checkSameHosts(graph: Graph, listing: Listing, file: string): void {
  const names = Object.values(listing).flatMap((group) => (group as Listing[string])?.hosts ?? []);
  const listed = new Set(names.map((name) => (isMapping(name) ? name.__ansible_unsafe : name)));
  const missing = [...graph.hosts.values()].find((host) => !listed.has(host.name));
  if (!missing) return;
  const message =
    `this needs Ansible to read the sources before it, and Ansible does not find the host ${quoteForMessage(missing.name)} ` +
    `in ${missing.origin.inventory_file ?? "them"}. Name that source last, or save it as an INI or YAML file.`;
  throw new FileError(file, undefined, message, "inventory_plugin");
}

/**
 * Ansible lists values from encrypted files as plaintext. Dropping the unchanged ones keeps the graph's
 * `Secret`s.
 */
function dropKnownVariables(graph: Graph, listing: Listing): void {
  const drop = (listed: Mapping = {}, known: Mapping): void => {
    for (const name of Object.keys(known)) {
      if (isDeepStrictEqual(toAnsibleJson(listed[name]), toAnsibleJson(known[name]))) delete listed[name];
    }
  };
  for (const { name, variables } of graph.hosts.values()) drop(listing._meta.hostvars?.[name], variables);
  for (const { name, variables } of graph.groups.values()) drop(listing[name]?.vars, variables);
}
