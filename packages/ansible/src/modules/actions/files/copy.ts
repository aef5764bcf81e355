import { hash } from "node:crypto";
import { basename, dirname, join, resolve } from "node:path";
import { HostwaveError } from "#core/errors";
import { toJson } from "#jinja/python/json";
import { toText } from "#jinja/values/conversion";
import { throwBadArguments } from "../../arguments/parse.ts";
import type { ArgumentReader } from "../../arguments/reader.ts";
import type { BuiltinAction, Call } from "../../model/call.ts";
import type { Content, CopyAction, TreeEntry } from "../../model/copy-action.ts";
import { beginInstall, handleProbeOutcome, INSTALL_PARAMETERS } from "./install.ts";
import { findSource, getUploadPayload, isLiterallyRemote, toFileUses } from "./sources.ts";

const MAX_TREE_ENTRIES = 10_000;

export const copy: BuiltinAction<CopyAction> = {
  parameters: ["src", "content", ...INSTALL_PARAMETERS, "remote_src", "local_follow", "decrypt", "checksum"],
  requiredArguments: [["src", "content"], ["dest"]],
  isHostIndependent: true,
  listFileUses: (args) => (isLiterallyRemote(args) ? [] : toFileUses(args.src)),
  begin(call) {
    const { options } = call;
    const content = readContentArgument(options);
    const checksum = options.getString("checksum") || undefined;
    if (content) {
      if (checksum && checksum !== hash("sha1", content.content))
        throwBadArguments(`content does not have the checksum ${checksum}`);
      return beginInstall(content, call);
    }
    const src = options.getString("src") || throwBadArguments("src cannot be empty");
    if (options.getBoolean("remote_src", false)) {
      return beginInstall(
        { remote: src, checksum, followLinks: options.getBoolean("local_follow", false) },
        call,
      );
    }
    const path = findSource(src, "files", call);
    if (call.files.getStatus(path)?.kind === "directory") {
      // With a trailing slash, `src` means the directory's contents.
      const walker = new TreeWalker(call);
      walker.visitDirectory(path, src.endsWith("/") ? "" : basename(path));
      return beginInstall({ tree: walker.entries, name: src }, call, walker.hasSecret);
    }
    const file = getUploadPayload(path, call);
    if (checksum && checksum !== file.sha1)
      throwBadArguments(`${src} has the checksum ${file.sha1}, not ${checksum}`);
    return beginInstall(file, call, Boolean(file.encrypted));
  },
  handleOutcome: handleProbeOutcome,
};

function readContentArgument(options: ArgumentReader): Content | undefined {
  const value = options.getValue("content");
  return value === undefined
    ? undefined
    : { content: typeof value === "object" ? toJson(value) : toText(value) };
}

/** Lists the files and symlinks under a directory, and the subdirectories that contain no file. */
class TreeWalker {
  readonly entries: TreeEntry[] = [];
  hasSecret = false;
  readonly #call: Call;
  #fileCount = 0;

  constructor(call: Call) {
    this.#call = call;
  }

  /** `ancestors` are the resolved paths of the enclosing directories. A symlink to one of them is not followed. */
  visitDirectory(directory: string, relative: string, ancestors: string[] = [directory]): void {
    const { files, options } = this.#call;
    for (const [name, target] of Object.entries(files.listBrokenLinks?.(directory) ?? {})) {
      this.#addEntry({ kind: "link", path: join(relative, name), target });
    }
    for (const name of files.list(directory)) {
      const [source, path] = [join(directory, name), join(relative, name)];
      const { kind, link } = files.getStatus(source) ?? {};
      const realPath = resolve(ancestors.at(-1) ?? dirname(source), link ?? name);
      const isCircular = ancestors.some((ancestor) => `${ancestor}/`.startsWith(`${realPath}/`));
      if (link !== undefined && (isCircular || !options.getBoolean("local_follow", true))) {
        this.#addEntry({ kind: "link", path, target: link });
      } else if (kind === "file") this.#addFile(source, path);
      else if (kind === "directory") {
        const previousFileCount = this.#fileCount;
        this.visitDirectory(source, path, [...ancestors, realPath]);
        if (this.#fileCount === previousFileCount) this.#addEntry({ kind, path });
      }
    }
  }

  #addFile(source: string, path: string): void {
    const { id, size, sha1, md5, mode, encrypted } = getUploadPayload(source, this.#call);
    const preserved = this.#call.options.getValue("mode") === "preserve" ? mode : undefined;
    this.hasSecret ||= Boolean(encrypted);
    this.#fileCount++;
    this.#addEntry({ kind: "file", path, file: { id, size, sha1, md5 }, mode: preserved });
  }

  #addEntry(entry: TreeEntry): void {
    if (this.entries.push(entry) <= MAX_TREE_ENTRIES) return;
    throw new HostwaveError(
      "too_many_files",
      `src is over the limit of ${MAX_TREE_ENTRIES} files for one copy; send an archive with unarchive`,
    );
  }
}
