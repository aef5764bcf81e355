// Parses the output and notes of a `copy` job.
import { hash } from "node:crypto";
import { posix } from "node:path";
import type { ModuleResult, Outcome } from "#core/model/outcome";
import { decodeCapture, isCaptureTruncated } from "#core/model/output";
import { type CopyAction, type CopySource, decodeContent, MAX_DIFF_BYTES } from "../model/copy-action.ts";
import type { Diff } from "../model/diff.ts";
import { buildFailure, type ExitedJob, getNoteValues } from "./result.ts";

const REPORT = /^(?:(\d+) (\d+) (\d+) (\d+) (\S+) (.+))?\n(.*)\n([\s\S]*)$/;
/** What `stat` prints for a uid or gid that has no name. */
const UNNAMED_ID = "UNKNOWN";
const HIDDEN_DIFF_MESSAGE = "diff skipped: the file is hidden by no_log or by a vault\n";

/** A probe's result has `differing`: the indexes of the files that must be uploaded. */
export function buildCopyOutcome(action: CopyAction & { secrets?: string[] }, exitedJob: ExitedJob): Outcome {
  const { exit, output } = exitedJob;
  const changed = exit.notes.includes("changed");
  const { records, rest } = parseDiffRecords(
    isCaptureTruncated(output.stdout) ? Buffer.alloc(0) : output.stdout.head,
  );
  if (exit.rc !== 0) return buildCopyFailure(exitedJob, changed, rest.slice(1));
  const [secontext] = getNoteValues(exit, "context");
  const { dest, ...status } = parseReport(rest, exit.notes.includes("directory"));
  const differing = getNoteValues(exit, "differs").map(Number);
  const diff = records.map((record) => buildDiff(record, action, dest ?? action.dest));
  const commonKeys = {
    changed,
    ...(action.probe && changed && { differing }),
    ...(action.diff && { diff: action.bareDiff ? diff[0] : diff }),
  };
  const { source } = action;
  const file = getSingleFileChecksums(source);
  let result: ModuleResult;
  if ("tree" in source && !file)
    result = { ...commonKeys, dest: action.dest.replace(/\/?$/, "/"), src: source.name };
  else if (differing.length > 0) result = commonKeys;
  else {
    const checksum = file?.sha1 ?? (getNoteValues(exit, "sha1")[0] || null);
    const origin =
      (changed && !exit.notes.includes("adjusted")) || !file
        ? { src: getSourceName(source) ?? null, md5sum: file?.md5 ?? null }
        : { path: dest };
    result = { ...commonKeys, checksum, dest, ...origin, ...status, ...(secontext && { secontext }) };
  }
  return { state: "ok", started: true, result };
}

/** `stdout` is that of the `validate` command. */
function buildCopyFailure({ exit, output }: ExitedJob, changed: boolean, stdout: string): Outcome {
  const reason = decodeCapture(output.stderr).trim() || `copy ended with exit code ${exit.rc}`;
  const outcome = buildFailure("copy_failed", reason, { changed });
  const [status] = getNoteValues(exit, "invalid");
  if (!status) return outcome;
  const msg = "failed to validate";
  const stderr = reason.slice(0, reason.lastIndexOf(msg));
  return { ...outcome, result: { changed, exit_status: Number(status), stdout, stderr, msg } };
}

function getSingleFileChecksums(source: CopySource): { sha1: string; md5?: string } | undefined {
  if ("content" in source)
    return { sha1: hash("sha1", decodeContent(source)), md5: hash("md5", decodeContent(source)) };
  if ("remote" in source) return undefined;
  if (!("tree" in source)) return source;
  const [only, second] = source.tree;
  return only?.kind === "file" && !second ? only.file : undefined;
}

function getSourceName(source: CopySource): string | undefined {
  return "remote" in source ? source.remote : source.name;
}

function parseReport(text: string, isDirectory: boolean): { dest?: string; [key: string]: unknown } {
  const [, mode, uid, gid, size, owner, group, suffix, dest] = REPORT.exec(text) ?? [];
  if (!mode) return { dest };
  return {
    dest,
    ...(suffix && { backup_file: dest + suffix }),
    state: isDirectory ? "directory" : "file",
    mode: mode.padStart(4, "0"),
    owner: owner === UNNAMED_ID ? uid : owner,
    group: group === UNNAMED_ID ? gid : group,
    uid: Number(uid),
    gid: Number(gid),
    size: Number(size),
  };
}

/** `before` or `after` is undefined if that file was too large for a diff. */
type DiffRecord =
  | { kind: "content"; number: number; before?: Buffer; after?: Buffer }
  | { kind: "attributes"; number: number; words: string[] };

function parseDiffRecords(stdout: Buffer): { records: DiffRecord[]; rest: string } {
  const records: DiffRecord[] = [];
  let offset = 0;
  const readBytes = (size: number): Buffer | undefined => {
    if (!(size >= 0)) return undefined;
    offset += size;
    return stdout.subarray(offset - size, offset);
  };
  while (stdout[offset] === "@".charCodeAt(0) && stdout.includes("\n", offset)) {
    const [kind, number, ...words] = String(readBytes(stdout.indexOf("\n", offset) + 1 - offset))
      .trim()
      .split(" ");
    records.push(
      kind === "@content"
        ? {
            kind: "content",
            number: Number(number),
            before: readBytes(Number(words[0])),
            after: readBytes(Number(words[1])),
          }
        : { kind: "attributes", number: Number(number), words },
    );
  }
  return { records, rest: stdout.subarray(offset).toString() };
}

function buildDiff(record: DiffRecord, action: CopyAction & { secrets?: string[] }, dest: string): Diff {
  const { source, dest: root, diff, secrets = [] } = action;
  const entry = "tree" in source ? source.tree[record.number] : undefined;
  const path = entry ? posix.join(root, entry.path) : dest;
  if (record.kind === "attributes") return buildAttributesDiff(path, record.words);
  const { before, after } = record;
  const oldText = maskPreviousSecrets(String(before ?? ""), String(after ?? ""), secrets);
  if (diff === "hidden" || oldText === undefined) return { prepared: HIDDEN_DIFF_MESSAGE };
  return {
    ...(!before && { dst_larger: MAX_DIFF_BYTES }),
    ...(!after && { src_larger: MAX_DIFF_BYTES }),
    ...(before?.includes(0) ? { dst_binary: 1 } : before && { before: oldText }),
    ...(after?.includes(0) ? { src_binary: 1 } : after && { after: after.toString() }),
    ...(before?.length !== 0 && { before_header: path }),
    after_header: entry?.path ?? getSourceName(source) ?? path,
  };
}

/**
 * Masks old secrets in `before`. A file that receives a vault value may contain its previous value, which is not
 * in `secrets`. An old line is therefore masked if it has the same prefix as a new line with a secret. Returns
 * undefined if a secret has no such prefix.
 */
function maskPreviousSecrets(before: string, after: string, secrets: string[]): string | undefined {
  if (secrets.length === 0 || !before) return before;
  const lines = new Set(after.split("\n"));
  const secretPrefixes = secrets.flatMap((secret) => {
    const found = [...lines].filter((line) => line.includes(secret.trim()));
    return found.length > 0 ? found.map((line) => line.slice(0, line.indexOf(secret.trim()))) : [""];
  });
  if (secretPrefixes.some((start) => !start.trim())) return undefined;
  const maskLine = (line: string): string => {
    const start = lines.has(line) ? undefined : secretPrefixes.find((text) => line.startsWith(text));
    return start === undefined ? line : `${start}******** (old)`;
  };
  return before.split("\n").map(maskLine).join("\n");
}

/** `words` are MODE UID GID SIZE OWNER GROUP before the copy, followed by the same fields after it. */
function buildAttributesDiff(path: string, words: string[]): Diff {
  const [before, after]: Record<string, string>[] = [{ path }, { path }];
  for (const [name, index] of Object.entries({ mode: 0, owner: 4, group: 5 })) {
    const [old, now] = [index, index + 6].map((wordIndex) =>
      words[wordIndex]?.padStart(name === "mode" ? 4 : 0, "0"),
    );
    if (old === now) continue;
    Object.assign(before as object, { [name]: old });
    Object.assign(after as object, { [name]: now });
  }
  return { before, after };
}
