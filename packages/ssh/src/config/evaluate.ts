// The ssh-config package does not follow Include, and blocks the whole process for each `Match exec`.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { ReadCache } from "#core/read-cache";
import { createLocalNotAllowedError, createSettingError } from "../connect-errors.ts";
import {
  getSpawnOptions,
  type LocalEnvironment,
  localAccount,
  resolveLocalPath,
} from "../local-environment.ts";
import { createDirective, type Directive } from "./directive.ts";
import { type Block, type Criterion, expandGlob, readConfigFile } from "./file.ts";
import { compilePatternList } from "./patterns.ts";
import type { SettingSource, Settings } from "./settings.ts";
import { expandCommand, resolveAddress, resolveHostName } from "./tokens.ts";

export interface ConfigSource {
  readonly path: string;
  readonly source: SettingSource;
}

export interface ConfigContext {
  readonly files: readonly ConfigSource[];
  readonly local: LocalEnvironment;
  readonly allowLocal: boolean;
}

const MAX_INCLUDE_DEPTH = 16;
const EXEC_TIMEOUT_MILLIS = 10_000;
const execResults = new ReadCache<boolean>(1000);

/** Adds the config files' directives for `alias` to `settings`, in the order that `ssh` applies them. */
export async function applyConfig(alias: string, settings: Settings, context: ConfigContext): Promise<void> {
  const { local } = context;
  let host = alias;
  let isFinal = false;

  async function applyFile(file: ConfigSource, depth: number): Promise<void> {
    for (const block of readConfigFile(file.path).getCandidateBlocks(host)) {
      const { condition } = block;
      const applies =
        condition.kind === "host"
          ? condition.matches(host)
          : await matchesAllCriteria(condition.criteria, block, file);
      if (!applies) continue;
      for (const directive of block.directives) {
        if (directive.keyword !== "include") settings.add(directive, file.source);
        else
          for (const inner of resolveIncludes(directive, file, depth, local))
            await applyFile(inner, depth + 1);
      }
    }
  }

  async function matchesAllCriteria(
    criteria: Criterion[],
    block: Block,
    file: ConfigSource,
  ): Promise<boolean> {
    for (const criterion of criteria) {
      const isMatch = await evaluateCriterion(criterion, block, file);
      if (isMatch === undefined || isMatch === criterion.negated) return false;
    }
    return true;
  }

  function evaluateCriterion(
    { name, value }: Criterion,
    { location }: Block,
    { source }: ConfigSource,
  ): boolean | undefined | Promise<boolean> {
    const matchesList = (list: string, text: string): boolean => compilePatternList(list.split(","))(text);
    switch (name) {
      case "all":
        return true;
      case "canonical":
      case "final":
        return isFinal;
      case "host":
        return matchesList(value.toLowerCase(), resolveAddress(alias, settings).host);
      case "originalhost":
        return matchesList(value.toLowerCase(), alias.toLowerCase());
      case "user":
        return matchesList(value, resolveAddress(alias, settings).user);
      case "localuser":
        return matchesList(value, localAccount.name);
      case "tagged":
        return matchesList(value, settings.getString("tag") ?? "");
      case "exec": {
        if (source === "run" && !context.allowLocal)
          throw createLocalNotAllowedError(`Match exec (${location})`);
        const address = { ...resolveAddress(alias, settings), host: resolveHostName(alias, settings) };
        return runMatchExec(expandCommand(value, location, address, local), local);
      }
      default:
        // Adding an unknown keyword selects the OpenSSH transport, which can evaluate this criterion.
        settings.add(createDirective(`Match ${name}`, value, location), source);
        return undefined;
    }
  }

  for (const file of context.files) await applyFile(file, 0);
  if (!context.files.some((file) => needsFinalPass(file, 0, local))) return;
  host = resolveAddress(alias, settings).host;
  isFinal = true;
  settings.replace(createDirective("HostName", host, alias), "worker");
  for (const file of context.files) await applyFile(file, 0);
}

/** `Match final` triggers a second pass even if it is included from a block that does not apply. */
function needsFinalPass(file: ConfigSource, depth: number, local: LocalEnvironment): boolean {
  const { hasMatchFinal, includes } = readConfigFile(file.path);
  const included = includes.flatMap((directive) => resolveIncludes(directive, file, depth, local));
  return hasMatchFinal || included.some((inner) => needsFinalPass(inner, depth + 1, local));
}

export function resolveIncludes(
  { args, location }: Directive,
  { source }: ConfigSource,
  depth: number,
  local: LocalEnvironment,
): ConfigSource[] {
  if (depth >= MAX_INCLUDE_DEPTH)
    throw createSettingError(location, "Include is nested too deeply. Does a file include itself?");
  const base = source === "system" ? "/etc/ssh" : resolve(local.home, ".ssh");
  return args
    .flatMap((pattern) => expandGlob(resolveLocalPath(pattern, { ...local, cwd: base })))
    .map((path) => ({ path, source }));
}

function runMatchExec(command: string, local: LocalEnvironment): Promise<boolean> {
  return execResults.get(`${local.digest} ${command}`, async () => {
    const options = {
      ...getSpawnOptions(local),
      stdio: "ignore",
      timeout: EXEC_TIMEOUT_MILLIS,
      killSignal: "SIGKILL",
    } as const;
    const [code] = await once(spawn("/bin/sh", ["-c", command], options), "exit");
    if (code === null)
      throw createSettingError(
        "Match exec",
        `${command} did not finish within ${EXEC_TIMEOUT_MILLIS / 1000} s.`,
      );
    return code === 0;
  });
}
