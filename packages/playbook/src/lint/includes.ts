// Workers have no Ansible and no vault password, so all that a dynamic include can come to is read at submit.
import { basename, dirname, join } from "node:path";
import { listDirectory, statIfExists } from "#ansible/files/disk";
import type { Arguments } from "#ansible/modules/arguments/parse";
import { ArgumentReader } from "#ansible/modules/arguments/reader";
import { HostwaveError } from "#core/errors";
import type { HostError } from "#core/model/outcome";
import { isTemplate } from "#jinja/environment/scope";
import { toText } from "#jinja/values/conversion";
import { enterNode, type ReadContext } from "../compiler/loader.ts";
import { findMatchingRoles, findRole } from "../compiler/role-search.ts";
import { readRoleOfTask } from "../compiler/roles.ts";
import {
  compileWildcardPattern,
  hasWildcard,
  isOnlyWildcards,
  listFilesRecursively,
} from "../compiler/snapshot/wildcards.ts";
import { Diagnostics } from "../compiler/syntax/diagnostics.ts";
import { readTaskFile } from "../compiler/tasks.ts";
import { formatRoleTarget, ROLE_FILE_PARAMETERS } from "../executor/actions/include.ts";
import { getInnermostRole, listTaskDirectories } from "../plan/nesting.ts";
import type { Include, NodeId, Task } from "../plan/playbook-plan.ts";
import { tryEvaluate } from "./guess.ts";
import { reportError, reportMissing, type Site } from "./site.ts";
import { findCandidateFiles } from "./task-files.ts";

const MAX_TARGETS = 500;

export interface Target {
  block: NodeId;
  /** Only a name that is wholly unknown could come to it, so what is wrong with it fails only a host that does. */
  isGuess: boolean;
}

interface Includable {
  key: string;
  /** Equal for two that would give the same block. */
  cacheKey: string;
  isGuess: boolean;
  /** Calls `onBegin` as soon as the block exists, so that an include inside it finds it. */
  read(context: ReadContext, onBegin: (id: NodeId) => void): Promise<NodeId>;
}

/** Reads the include's targets into the plan, and gives them. */
export async function readTargets(
  site: Site,
  task: Task,
  include: Include,
  lookedUp: string[],
): Promise<Target[]> {
  const { loader, play, within: ancestors } = site;
  const context: ReadContext = {
    loader,
    play,
    ancestors,
    diagnostics: loader.diagnostics,
    importStack: [],
    importRole: readRoleOfTask,
    isIncluded: true,
    collections: loader.collectionsByNode.get(task) ?? [],
  };
  const args = task.args[0] as Arguments;
  const includables =
    include.of === "role"
      ? findIncludableRoles(site, args, context)
      : findIncludableFiles(site, toText(args.file), lookedUp, context);
  const targets: Target[] = [];
  for (const includable of includables.slice(0, MAX_TARGETS)) {
    const isGuess = includable.isGuess || Boolean(site.isGuess);
    const target = play.included.get(includable.cacheKey) ?? (await readOnce(includable, context));
    include.targets[includable.key] = target;
    if (typeof target === "number") targets.push({ block: target, isGuess });
    else if (target.code === "bad_include")
      for (const [at, problem] of play.includeDiagnostics.get(target) ?? [])
        reportError({ ...site, isGuess }, problem, at);
    else if (!isGuess) reportMissing(site, target.message);
  }
  return targets;
}

async function readOnce({ cacheKey, read }: Includable, context: ReadContext): Promise<NodeId | HostError> {
  const { play } = context;
  const diagnostics = new Diagnostics();
  const before = { handlers: play.handlers.length, publicRoles: play.publicRoles.length };
  let target: NodeId | HostError;
  try {
    target = await read({ ...context, diagnostics }, (id) => play.included.set(cacheKey, id));
    if (diagnostics.entries.length > 0) {
      target = { code: "bad_include", message: diagnostics.formatLines().join("\n") };
      play.includeDiagnostics.set(target, diagnostics.entries);
    }
  } catch (error) {
    if (!(error instanceof HostwaveError)) throw error;
    target = { code: error.code, message: error.message };
    if (!error.code.endsWith("not_found")) {
      target.code = "bad_include";
      play.includeDiagnostics.set(target, [[undefined, error.message]]);
    }
  }
  if (typeof target !== "number")
    for (const list of ["handlers", "publicRoles"] as const) play[list].length = before[list];
  play.included.set(cacheKey, target);
  return target;
}

function findIncludableFiles(
  site: Site,
  path: string,
  lookedUp: string[],
  { collections }: ReadContext,
): Includable[] {
  const { loader, play, nesting } = site;
  const role = getInnermostRole(nesting, loader.roles);
  const directories = listTaskDirectories(nesting, loader.roles, play.directory);
  const patterns = site.guesser.guessStrings(path);
  const isOpen = patterns.some(isOnlyWildcards) && lookedUp.length === 0;
  // The stem says which files are meant. Without one, they need not even be files of tasks.
  const hasStem = patterns.every((it) => !isOnlyWildcards(basename(it).replace(/\.(ya?ml|json)$/, "")));

  const named = findCandidateFiles(site, path, { directories, subdirectory: "." }, lookedUp, {
    skipsAllWild: true,
  });
  const open = isOpen
    ? listNearbyTaskFiles(role ? join(role.path, "tasks") : (directories[0] as string), play.directory)
    : [];
  const all = [...open.map((file) => ({ file, isCertain: false })), ...named].filter(({ file }) =>
    statIfExists(file)?.isFile(),
  );
  return all.map(({ file, isCertain }) => ({
    key: file,
    cacheKey: JSON.stringify([file, role?.path, collections]),
    isGuess: !isCertain && !(hasStem && /\.ya?ml$/.test(file) && !lookedUp.includes(file)),
    async read(context, onBegin) {
      const { id, block } = loader.addBlock(file);
      onBegin(id);
      await readTaskFile(file, block, enterNode(context, id));
      return id;
    },
  }));
}

/** Beside a playbook lie its inventories and secrets too, so only `tasks/` is searched in depth there. */
function listNearbyTaskFiles(directory: string, playDirectory: string): string[] {
  const deep = [directory === playDirectory ? [] : [directory], join(playDirectory, "tasks")]
    .flat()
    .filter((it) => statIfExists(it)?.isDirectory());
  const beside =
    directory === playDirectory ? listDirectory(directory).map((name) => join(directory, name)) : [];
  return [...beside, ...deep.flatMap((it) => listFilesRecursively(it))].filter((file) =>
    /\.ya?ml$/.test(file),
  );
}

function findIncludableRoles(site: Site, args: Arguments, context: ReadContext): Includable[] {
  const { guesser, loader, within } = site;
  const flags = Object.entries(args).filter(([, value]) => typeof value !== "string" || !isTemplate(value));
  return guesser.guessStrings(toText(args.name)).flatMap((pattern) =>
    (hasWildcard(pattern) ? findMatchingRoles(pattern, context) : [pattern]).flatMap((name) => {
      const path = tryEvaluate(() => findRole(name, context).path);
      const choices = ROLE_FILE_PARAMETERS.map((argument) =>
        findRoleFileNames(site, args[argument], path && join(path, argument.replace("_from", ""))),
      );
      const combinations = choices.reduce<string[][]>(
        (all, files) => all.flatMap((some) => files.map((it) => [...some, it])),
        [[]],
      );
      return combinations.map((files): Includable => {
        const key = formatRoleTarget(name, files);
        const isComputed = ROLE_FILE_PARAMETERS.some(
          (it) => typeof args[it] === "string" && guesser.guessStrings(args[it]).some(hasWildcard),
        );
        // A role that includes itself comes to the block that is being explored. Any other use has its own.
        const outer =
          within.find((id) => id !== within.at(-1) && isIncludeOfRole(loader.nodes[id], key)) ??
          within.at(-1);
        const chosen = {
          ...Object.fromEntries(flags),
          name,
          ...Object.fromEntries(ROLE_FILE_PARAMETERS.map((it, at) => [it, files[at]])),
        };
        return {
          key,
          cacheKey: `${outer} ${key}`,
          isGuess: hasWildcard(pattern) || isComputed,
          read: (inner) => readRoleOfTask(new ArgumentReader(chosen), inner, false),
        };
      });
    }),
  );
}

function isIncludeOfRole(node: unknown, key: string): boolean {
  const { call } = node as Partial<Task>;
  return call?.kind === "include" && Object.hasOwn(call.targets, key);
}

/** What `tasks_from` and its like can come to. An empty name stands for `main`. */
function findRoleFileNames({ guesser }: Site, written: unknown, directory: string | undefined): string[] {
  if (written == null) return [""];
  const files =
    directory && statIfExists(directory)?.isDirectory()
      ? listFilesRecursively(directory).map((file) => file.slice(directory.length + 1))
      : [];
  const names = files.flatMap((file) => [
    file,
    join(dirname(file), basename(file).replace(/\.(ya?ml|json)$/, "")),
  ]);
  const found = guesser
    .guessStrings(toText(written))
    .flatMap((it) =>
      hasWildcard(it) ? names.filter((name) => compileWildcardPattern(it).test(name)) : [it],
    );
  return [...new Set(found)];
}
