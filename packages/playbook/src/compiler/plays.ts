// Reads a play into one block that holds all that it runs.

import { dirname } from "node:path";
import { findFile, requireFile } from "#ansible/files/search";
import { UsageError } from "#core/errors";
import { isTemplate } from "#jinja/environment/scope";
import { maskValue } from "#jinja/values/mask";
import { parseBooleanKeyword, renderDisplayName } from "../evaluation/keywords.ts";
import type { Keywords, NodeId } from "../plan/playbook-plan.ts";
import { findModule } from "./calls.ts";
import { addHandlers } from "./handlers.ts";
import type { PlaybookLoader, PlayDraft, ReadContext } from "./loader.ts";
import { readPrompts } from "./prompts.ts";
import { readRoleList, readRoleOfTask } from "./roles.ts";
import type { FieldReader } from "./syntax/field-reader.ts";
import { readPlayKeywords, rejectUnreadKeys } from "./syntax/keywords.ts";
import {
  createSettingReader,
  parseHostOrder,
  parseHostPattern,
  parseMaxFailPercentage,
  parseSerial,
  parseStrategy,
} from "./syntax/play-settings.ts";
import { createTask, readTasks } from "./tasks.ts";

/** A play that has been read, and has no hosts yet. */
export interface ParsedPlay {
  play: PlayDraft;
  fields: FieldReader;
}

/** `importKeywords` are the keywords of the enclosing `import_playbook`. */
export async function readPlay(
  fields: FieldReader,
  loader: PlaybookLoader,
  importKeywords: Keywords,
): Promise<ParsedPlay> {
  const { config, options } = loader;
  const { file } = fields.source;
  const playKeywords = readPlayKeywords(fields);
  const user = fields.readString("user");
  const keywords: Keywords = {
    ...loader.defaultKeywords,
    ...(user !== undefined && { remoteUser: user }),
    ...playKeywords,
    tags: [...(importKeywords.tags ?? []), ...(playKeywords.tags ?? [])],
    when: importKeywords.when,
  };
  const root = loader.addBlock(file, keywords, fields);
  const play = await createPlayDraft(fields, root.id, loader, importKeywords);
  const context: ReadContext = {
    loader,
    play,
    ancestors: [root.id],
    collections: fields.readStrings("collections"),
    diagnostics: loader.diagnostics,
    importStack: [],
    importRole: readRoleOfTask,
  };

  // Roles come first, since their variables, modules and handlers come before the play's own.
  const roles = await readRoleList(fields, "roles", context);
  const scope =
    fields.tryRead("vars_files", () => loader.createScope(play, [])) ??
    loader.createScope({ ...play, varsFiles: [] }, []);
  const readSetting = createSettingReader(fields, scope);
  if (fields.readRaw("hosts") === undefined)
    fields.reportError(undefined, 'a play needs hosts, such as "hosts: all"');
  play.pattern = readSetting("hosts", parseHostPattern) ?? "";
  play.name = maskValue(
    renderDisplayName(fields.readString("name") ?? play.pattern, scope),
    scope.decryptedSecrets,
  );
  play.strategy =
    readSetting("strategy", parseStrategy) ??
    fields.tryRead("strategy", () => parseStrategy(config.strategy ?? "linear")) ??
    "linear";
  play.maxFailPercentage = readSetting("max_fail_percentage", parseMaxFailPercentage);
  const serial = readSetting("serial", parseSerial);
  if (serial?.length && options.batches) {
    throw new UsageError(
      `The play "${play.name}" sets serial, which conflicts with --batches. Remove one of them.`,
    );
  }
  play.batches = serial?.length ? serial : options.batches;

  await addHandlers(fields.readList("handlers", "task"), context);
  const shouldGatherFacts =
    readSetting("gather_facts", (value) => parseBooleanKeyword("gather_facts", value)) ??
    config.gathering !== "explicit";
  const gatherTasks = await addGatherFactsTask(fields, context);
  if (shouldGatherFacts) root.block.block.push(...gatherTasks);
  const shouldForceHandlers =
    readSetting("force_handlers", (value) => parseBooleanKeyword("force_handlers", value)) ??
    options.forceHandlers ??
    config.forceHandlers;
  for (const key of ["pre_tasks", "tasks", "post_tasks"]) {
    const section = loader.addBlock(file);
    section.block.block = [
      ...(key === "tasks" ? roles : []),
      ...(await readTasks(fields.readList(key, "task"), context)),
    ];
    section.block[shouldForceHandlers ? "always" : "block"].push(
      loader.addNode(createFlushHandlersTask(file)),
    );
    root.block.block.push(section.id);
  }
  play.order = readSetting("order", parseHostOrder) ?? "inventory";
  rejectUnreadKeys(fields, "a play");
  return { play, fields };
}

/** A play with its variables, and nothing else yet. */
async function createPlayDraft(
  fields: FieldReader,
  root: NodeId,
  loader: PlaybookLoader,
  importKeywords: Keywords,
): Promise<PlayDraft> {
  const directory = dirname(fields.source.file);
  const play: PlayDraft = {
    name: "",
    pattern: "",
    hosts: [],
    strategy: "linear",
    order: "inventory",
    failedBatchStops: true,
    hasFatalTasks: false,
    directory,
    inventory: await loader.loadInventoryIndex(directory),
    vars: { ...fields.readVariables("vars"), ...importKeywords.vars },
    varsFiles: [],
    root,
    handlers: [],
    publicRoles: [],
    included: new Map(),
    includeDiagnostics: new Map(),
  };
  play.vars = { ...play.vars, ...(await readPrompts(fields, loader.createScope(play, []), loader)) };
  loader.graph.define(play.vars);
  play.varsFiles = readVarsFiles(fields, directory, loader);
  return play;
}

/** Literal paths are resolved now, and templated paths at run time. */
function readVarsFiles(fields: FieldReader, directory: string, loader: PlaybookLoader): string[][] {
  const entries: unknown[][] = [fields.readValue("vars_files") ?? []].flat().map((entry) => [entry].flat());
  if (!entries.flat().every((path) => typeof path === "string"))
    return fields.reportError("vars_files", "vars_files must be a list of paths") ?? [];
  const search = { directories: [directory], subdirectory: "vars" };
  return (entries as string[][]).flatMap((choices) => {
    const resolved = fields.tryRead("vars_files", () => {
      const paths = choices.map((path) => (isTemplate(path) ? path : (findFile(path, search) ?? path)));
      const first =
        paths.find((path) => isTemplate(path) || findFile(path, search)) ??
        requireFile(paths[0] ?? "", search);
      if (!isTemplate(first)) loader.varsFiles.read(first);
      return paths;
    });
    return resolved ? [resolved] : [];
  });
}

async function addGatherFactsTask(fields: FieldReader, context: ReadContext): Promise<NodeId[]> {
  const providedKeys = ["gather_subset", "gather_timeout", "fact_path"].filter((key) => fields.has(key));
  const args = Object.fromEntries(providedKeys.map((key) => [key, fields.readValue(key)]));
  const resolution = await findModule("ansible.builtin.setup", context);
  if (resolution.kind !== "found") return [];
  const call = { kind: "module", module: resolution.module } as const;
  const parts = { name: "Gathering Facts", action: "gather_facts", keywords: { tags: ["always"] } };
  return [
    context.loader.addNode(createTask(fields.source.file, { ...parts, call, args: [args], implicit: true })),
  ];
}

function createFlushHandlersTask(file: string): ReturnType<typeof createTask> {
  return createTask(file, {
    action: "meta",
    call: { kind: "controller", name: "meta" },
    args: [{ action: "flush_handlers" }],
    implicit: true,
  });
}
