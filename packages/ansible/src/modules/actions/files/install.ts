// Installs a file or directory on a host. Shared by copy, template and assemble.
import type { Outcome } from "#core/model/outcome";
import { splitWords } from "#core/text/words";
import { toText } from "#jinja/values/conversion";
import { throwBadArguments } from "../../arguments/parse.ts";
import type { ArgumentReader } from "../../arguments/reader.ts";
import { type Call, type CallStep, completeCall, createMainJob } from "../../model/call.ts";
import {
  type CopyAction,
  type CopySource,
  decodeContent,
  MAX_DIFF_BYTES,
  SELINUX_OPTIONS,
} from "../../model/copy-action.ts";

export const INSTALL_PARAMETERS = [
  ...["dest", "mode", "owner", "group", "backup", "force", "validate", "follow", "directory_mode"],
  ...["unsafe_writes", "attributes", "attr", ...Object.keys(SELINUX_OPTIONS)],
];

/** Up to these limits, uploading the files is cheaper than a probe job that compares checksums first. */
const PROBE_THRESHOLD = { bytes: 64 * 1024, files: 4 };

/** Returns the first job that installs `source`. `containsSecrets` keeps its content out of diffs. */
export function beginInstall(
  source: CopySource,
  call: Call,
  containsSecrets = false,
  extra: Pick<CopyAction, "bareDiff"> = {},
): CallStep<CopyAction | undefined> {
  const action = { ...buildCopyAction(call.options, source), ...extra };
  if (call.checkMode) action.checkMode = true;
  if (call.diff && !("remote" in source)) action.diff = containsSecrets || call.noLog ? "hidden" : "shown";
  const sizes = getFileSizes(source);
  const total = sizes.reduce((sum, size) => sum + size, 0);
  if (
    call.module.skipsChecksumJob ||
    (total <= PROBE_THRESHOLD.bytes && sizes.length <= PROBE_THRESHOLD.files)
  )
    return createMainJob(action);
  if (call.checkMode && action.diff !== "shown") return createMainJob({ ...action, sent: [] });
  const probe: CopyAction = { ...action, checkMode: true, probe: true, diff: undefined, sent: [] };
  return { kind: "job", key: "checksum", action: probe, state: action };
}

/**
 * Uploads the files that the probe found missing or different. If nothing would change, returns the probe's
 * outcome.
 */
export function handleProbeOutcome(action: CopyAction, outcome: Outcome): CallStep<undefined> {
  if (outcome.state !== "ok" || !outcome.result?.changed) return completeCall(outcome);
  const sizes = getFileSizes(action.source);
  const differing = outcome.result.differing as number[];
  const isNeeded = (fileIndex: number): boolean =>
    !action.checkMode || (sizes[fileIndex] ?? 0) <= MAX_DIFF_BYTES;
  return createMainJob({ ...action, sent: differing.filter(isNeeded) });
}

function buildCopyAction(options: ArgumentReader, source: CopySource): CopyAction {
  const dest = options.getString("dest") || throwBadArguments("dest cannot be empty");
  const isNameless = "content" in source && !source.name;
  if (isNameless && dest.endsWith("/")) throwBadArguments("with content, dest must name a file");
  const validate = options.getString("validate");
  if (validate && !validate.replaceAll("%%", "").includes("%s"))
    throwBadArguments("validate must contain %s, which is replaced with the path of the file to check");
  const attributes = options.getString("attributes") ?? options.getString("attr") ?? "";
  const selinux = Object.entries(SELINUX_OPTIONS).flatMap(([name, flag]) => {
    const value = options.getString(name);
    return value ? [flag, value] : [];
  });
  return {
    module: "copy",
    source,
    dest,
    mode: options.getValue("mode") === "preserve" ? getPreservedMode(source) : parseMode(options, "mode"),
    owner: options.getString("owner") || undefined,
    group: options.getString("group") || undefined,
    backup: options.getBoolean("backup", false),
    force: options.getBoolean("force", true),
    validate: validate ? splitWords(validate) : undefined,
    follow: (options.getBoolean("follow", false) && !hasSubdirectories(source)) || undefined,
    directoryMode: parseMode(options, "directory_mode"),
    unsafeWrites: options.getBoolean("unsafe_writes", false) || undefined,
    attributes: /^[-+]?$/.test(attributes) ? undefined : attributes.replace(/^(?![-+=])/, "="),
    selinux: selinux.length > 0 ? selinux : undefined,
  };
}

/** Ansible ignores `follow` for a source directory that has subdirectories. */
function hasSubdirectories(source: CopySource): boolean {
  if (!("tree" in source)) return false;
  const topDepth = source.name.endsWith("/") ? 1 : 2;
  return source.tree.some(({ kind, path }) => kind === "directory" || path.split("/").length > topDepth);
}

/** Returns the sizes by file index. A directory or a symlink has size 0. */
function getFileSizes(source: CopySource): number[] {
  if ("tree" in source) return source.tree.map((entry) => (entry.kind === "file" ? entry.file.size : 0));
  if ("remote" in source) return [];
  return ["content" in source ? decodeContent(source).length : source.size];
}

/**
 * Returns the mode for `mode=preserve`. Tree entries carry their own modes, and the host reads that of a remote
 * file.
 */
function getPreservedMode(source: CopySource): string | undefined {
  if ("tree" in source) return undefined;
  if ("remote" in source) return "preserve";
  return "mode" in source ? source.mode : throwBadArguments("mode=preserve needs src");
}

function parseMode(options: ArgumentReader, name: string): string | undefined {
  const mode = options.getValue(name);
  if (mode === undefined || mode === "" || mode === "preserve") return undefined;
  // YAML reads 0644 as the number 420.
  const text = typeof mode === "number" ? mode.toString(8) : toText(mode).replace(/^0o/, "");
  if (/^0*[0-7]{1,4}$/.test(text)) return text;
  if (text.split(",").every((clause) => /^[ugoa]*([-+=]([rwxXst]*|[ugo]))+$/.test(clause))) return text;
  return throwBadArguments(`${name} must be octal (0644), symbolic (u=rw,g=r) or preserve`);
}
