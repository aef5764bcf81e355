// The submitter's files that one task sends to hosts or reads variables from.

import { extname } from "node:path";
import { statIfExists } from "#ansible/files/disk";
import { type FileSearchOptions, findFile, requireFile } from "#ansible/files/search";
import type { Arguments } from "#ansible/modules/arguments/parse";
import { listFileUses } from "#ansible/modules/call-arguments";
import type { ModuleRef } from "#ansible/modules/model/call";
import { isTemplate } from "#jinja/environment/scope";
import { parseBoolean } from "#jinja/values/conversion";
import type { Variables } from "#jinja/values/variables";
import {
  findMatchingPaths,
  hasWildcard,
  isOnlyWildcards,
  listFilesRecursively,
} from "../compiler/snapshot/wildcards.ts";
import { tryOrReport } from "../compiler/syntax/diagnostics.ts";
import { buildSearchPath } from "../plan/nesting.ts";
import { tryEvaluate } from "./guess.ts";
import type { Needs } from "./needs.ts";
import { reportError, reportMissing, type Site } from "./site.ts";

/** A file that a path can come to. It is certain if the path came to it with no unknown part. */
export interface Candidate {
  file: string;
  isCertain: boolean;
}

/** `lookedUp` are the files that the task's lookups look for, any of which may be what the path comes to. */
export function findCandidateFiles(
  site: Site,
  path: string,
  search: FileSearchOptions,
  lookedUp: string[] = [],
  { skipsAllWild = false } = {},
): Candidate[] {
  const all = site.guesser.guessStrings(path);
  const patterns = all.filter(
    (it) => it !== "" && !(isOnlyWildcards(it) && (skipsAllWild || lookedUp.length > 0)),
  );
  const isKnown = !all.some(hasWildcard);
  const found = patterns.flatMap((pattern): Candidate[] => {
    if (hasWildcard(pattern))
      return findMatchingPaths(pattern, search).map((file) => ({ file, isCertain: false }));
    const file = findFile(pattern, search);
    if (file !== undefined) return [{ file, isCertain: isKnown }];
    // A step on the worker may yet make it, and one host's missing file may be kept from it by a condition.
    if (isKnown && !site.loader.snapshot.mayChange)
      tryOrReport(
        () => requireFile(pattern, search),
        (problem) => reportMissing(site, problem),
      );
    return [];
  });
  const others = isTemplate(path) ? lookedUp.map((file) => ({ file, isCertain: false })) : [];
  return [...new Map([...others, ...found].map((it) => [it.file, it])).values()];
}

export function storeTaskFiles(
  site: Site,
  module: ModuleRef,
  args: Arguments,
  needs: Needs,
  lookedUp: string[],
): void {
  const { snapshot } = site.loader;
  const mayBeRemote = args.remote_src !== undefined && parseBoolean(String(args.remote_src)) !== false;
  const hasOwnMarkers = Object.keys(args).some((name) => /_(start|end)_string$/.test(name));
  for (const { path, kind } of listFileUses(module, args)) {
    const using = { ...site, isConditional: site.isConditional || mayBeRemote };
    // A path that may be the host's own names nothing here, unless it is relative.
    if (mayBeRemote && site.guesser.guessStrings(path).every((it) => it.startsWith("/") || hasWildcard(it)))
      continue;
    for (const { file, isCertain } of findCandidateFiles(
      using,
      path,
      buildFileSearch(site, kind),
      lookedUp,
    )) {
      tryOrReport(
        () => snapshot.storePath(file, { isCertain }),
        (problem) => reportMissing(using, problem),
      );
      if (kind === "templates")
        needs.recordTemplateFile({ ...site, isGuess: site.isGuess || !isCertain }, file, hasOwnMarkers);
    }
  }
}

/** Reads what `include_vars` can come to. */
export function readIncludedVars(site: Site, { file, dir, name }: Arguments, lookedUp: string[]): void {
  const { loader } = site;
  const path = file ?? dir;
  if (typeof path !== "string") return;
  for (const { file: found, isCertain } of findCandidateFiles(
    site,
    path,
    buildFileSearch(site, "vars"),
    lookedUp,
  )) {
    const isDirectory = statIfExists(found)?.isDirectory();
    if (isDirectory) loader.snapshot.addDirectory(found);
    const files = isDirectory
      ? listFilesRecursively(found).filter((it) => /^\.(ya?ml|json)$/.test(extname(it)))
      : [found];
    for (const each of files) {
      const read = (): Variables => loader.varsFiles.read(each);
      const variables =
        isCertain && !isDirectory
          ? tryOrReport(read, (problem) => reportMissing(site, problem))
          : tryEvaluate(read);
      const set = typeof name === "string" ? { [name]: variables } : (variables ?? {});
      loader.graph.define(set);
      Object.assign(loader.guesses, set);
      for (const variable of Object.keys(set)) loader.runtimeVariables.add(variable);
    }
  }
}

/** Reads what the entries of `vars_files` that are templates can come to. */
export function readComputedVarsFiles(site: Site): void {
  const { loader, play } = site;
  for (const choices of play.varsFiles) {
    const isSole = choices.length === 1;
    for (const choice of choices) {
      const found = findCandidateFiles({ ...site, isConditional: site.isConditional || !isSole }, choice, {
        directories: [play.directory],
        subdirectory: "vars",
      });
      for (const { file, isCertain } of found) {
        tryOrReport(
          () => loader.varsFiles.read(file),
          (problem) => reportError({ ...site, isGuess: !isCertain }, problem),
        );
      }
    }
  }
}

function buildFileSearch({ loader, play, nesting }: Site, subdirectory: string): FileSearchOptions {
  return { directories: buildSearchPath(nesting, loader.roles, play.directory), subdirectory };
}
