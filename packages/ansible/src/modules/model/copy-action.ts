// The action of a `copy` job. `template` and `assemble` also produce one.
import type { Payload } from "#core/files/payload";

/** Text, or bytes in base64. `name` is what the file is called when `dest` is a directory. */
export interface Content {
  content: string;
  encoding?: "base64";
  name?: string;
}

/** `path` is relative to `dest`. */
export type TreeEntry =
  | { kind: "file"; path: string; file: Pick<Payload, "id" | "size" | "sha1" | "md5">; mode?: string }
  | { kind: "directory"; path: string }
  | { kind: "link"; path: string; target: string };

export type CopySource =
  | Payload
  | Content
  /** A directory on the controller. */
  | { tree: TreeEntry[]; name: string }
  /** A file or directory on the host, with its expected checksum. */
  | { remote: string; checksum?: string; followLinks: boolean };

export interface CopyAction {
  module: "copy";
  source: CopySource;
  dest: string;
  /** As `chmod` takes it, or `preserve` for a source on the host. */
  mode?: string;
  owner?: string;
  group?: string;
  backup: boolean;
  force: boolean;
  /** The words of a command that must accept the new file, whose name replaces `%s`. */
  validate?: string[];
  follow?: true;
  directoryMode?: string;
  unsafeWrites?: true;
  /** The argument of `chattr`, and the options of `chcon`, whose values may be `_default`. */
  attributes?: string;
  selinux?: string[];
  checkMode?: boolean;
  /** Marks a check-mode job that determines which files the main job must upload. */
  probe?: true;
  /** `hidden` reports that a file differs, without its content. */
  diff?: "shown" | "hidden";
  /** The result's `diff` is a single entry instead of a list, as in `assemble`. */
  bareDiff?: true;
  /** The indexes of the files to upload; undefined means all. The host verifies the others by checksum. */
  sent?: number[];
}

/** The `chcon` option for each SELinux argument. */
export const SELINUX_OPTIONS = { seuser: "-u", serole: "-r", setype: "-t", selevel: "-l" };

/** As in Ansible, a larger file has no diff. */
export const MAX_DIFF_BYTES = 104_448;

export function decodeContent({ content, encoding }: Content): Buffer {
  return Buffer.from(content, encoding);
}
