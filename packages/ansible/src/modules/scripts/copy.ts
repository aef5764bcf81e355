// Writes the script of a `copy` job.
import { hash } from "node:crypto";
import { quoteWord } from "#core/text/shell";
import checksum from "#remote/modules/checksum.sh?raw";
import copy from "#remote/modules/copy.sh?raw";
import labels from "#remote/modules/copy-labels.sh?raw";
import metadata from "#remote/modules/copy-metadata.sh?raw";
import preview from "#remote/modules/copy-preview.sh?raw";
import tree from "#remote/modules/copy-tree.sh?raw";
import xattrs from "#remote/modules/copy-xattrs.py?raw";
import {
  type CopyAction,
  decodeContent,
  MAX_DIFF_BYTES,
  SELINUX_OPTIONS,
  type TreeEntry,
} from "../model/copy-action.ts";
import type { ScriptBuilder } from "./builder.ts";

const XATTRS_PROGRAM = xattrs.replace(/^#.*\n/gm, "");

export function writeCopy(builder: ScriptBuilder, action: CopyAction): void {
  const { source, sent } = action;
  writeSettings(builder, action);
  const dest = builder.expander.expandWord(action.dest);
  if ("remote" in source) {
    builder.includeFunctions(tree, checksum);
    builder.addLine(
      `hw_copy_remote ${builder.expander.expandWord(source.remote)} ${dest} ${quoteWord(source.checksum ?? "")}`,
    );
  } else if ("tree" in source) {
    builder.includeFunctions(tree);
    builder.addLine(`copy_root=${dest}`);
    writeTree(builder, source.tree, action);
  } else {
    const file =
      sent?.length === 0
        ? "''"
        : "content" in source
          ? builder.attachText(decodeContent(source))
          : builder.attachPayload(source);
    const sha1 = "content" in source ? hash("sha1", decodeContent(source)) : source.sha1;
    builder.addLine(`hw_copy_file 0 ${file} ${quoteWord(sha1)} ${dest} ${quoteWord(source.name ?? "")}`);
  }
  builder.addLine("copy_print_result");
}

function writeSettings(builder: ScriptBuilder, action: CopyAction): void {
  const { source, mode, owner, group, backup, force, follow, validate, attributes, selinux } = action;
  const settings = {
    mode: toChmodMode(mode),
    ...{ owner, group, backup, force, follow, attributes },
    directory_mode: toChmodMode(action.directoryMode),
    unsafe: action.unsafeWrites,
    check: action.checkMode,
    diff: action.diff && (action.diff === "shown" ? MAX_DIFF_BYTES : -1),
    validates: Boolean(validate),
    labels: Boolean(attributes ?? selinux),
    local_follow: "remote" in source && source.followLinks,
    noted: false,
    remote: undefined,
    xattrs_program: XATTRS_PROGRAM,
    ...((attributes ?? selinux) !== undefined && parseContextFields(selinux ?? [])),
  };
  builder.includeFunctions(copy, metadata);
  builder.addLine(
    Object.entries(settings)
      .map(([name, value]) => `copy_${name}=${value ? quoteWord(String(value)) : ""}`)
      .join(" "),
  );
  if (action.sent) builder.includeFunctions(checksum);
  if (action.checkMode || action.diff) builder.includeFunctions(preview);
  if (validate) {
    builder.addLine(
      `copy_validate() { ${validate.map((word) => buildValidateWord(builder, word)).join(" ")}; }`,
    );
  }
  if (settings.labels) builder.includeFunctions(labels);
}

/** `%s` becomes the new file's path, and `%%` a percent sign. */
function buildValidateWord(builder: ScriptBuilder, word: string): string {
  return word
    .split(/(%[s%])/)
    .map((part) => (part === "%s" ? '"$copy_new"' : builder.expander.expandWord(part === "%%" ? "%" : part)))
    .join("");
}

/** Converts `CopyAction.selinux` back to the module's argument names. */
function parseContextFields(selinux: string[]): Record<string, string | undefined> {
  return Object.fromEntries(
    Object.entries(SELINUX_OPTIONS).map(([name, flag]) => [
      name,
      selinux.includes(flag) ? selinux[selinux.indexOf(flag) + 1] : undefined,
    ]),
  );
}

function writeTree(
  builder: ScriptBuilder,
  entries: TreeEntry[],
  { sent, directoryMode = "" }: CopyAction,
): void {
  const sentIndexes = sent && new Set(sent);
  // Files with the same bytes share one upload.
  const uploads = new Map<string, string>();
  for (const [fileIndex, entry] of entries.entries()) {
    const formatDestinationWord = (path: string): string => `"\${copy_root%/}"${quoteWord(`/${path}`)}`;
    if (entry.kind === "link")
      builder.addLine(`hw_copy_link ${quoteWord(entry.target)} ${formatDestinationWord(entry.path)}`);
    else if (entry.kind === "directory") {
      builder.addLine(
        `hw_copy_directory ${fileIndex} ${formatDestinationWord(entry.path)} ${quoteWord(toChmodMode(directoryMode))}`,
      );
    } else {
      const { path, file, mode } = entry;
      if (!uploads.has(file.id) && (sentIndexes?.has(fileIndex) ?? true))
        uploads.set(file.id, builder.attachPayload(file));
      const nameOffset = path.lastIndexOf("/") + 1;
      if (mode) builder.addLine(`copy_mode=${quoteWord(mode)}`);
      const destinationWords = `${formatDestinationWord(path.slice(0, nameOffset))} ${quoteWord(path.slice(nameOffset))}`;
      builder.addLine(
        `hw_copy_file ${fileIndex} ${uploads.get(file.id) ?? "''"} ${quoteWord(file.sha1)} ${destinationWords}`,
      );
    }
  }
}

/** In Ansible, `=` clears the setuid or setgid bit of its class. GNU chmod keeps those of a directory without `-s`. */
function toChmodMode(mode = ""): string {
  return mode.replaceAll("=", "-s=");
}
