import type { Payload } from "#core/files/payload";

export interface FileStatus {
  kind: "file" | "directory";
  /** The permission bits. */
  mode: number;
  /** The link target, if the path itself is a symbolic link. */
  link?: string;
}

/**
 * The controller's files, as lookups and actions see them: the disk at submit, and a play's snapshot on
 * a worker. Paths are absolute. A vault-encrypted file reads as its plain text. Any call may throw `Pending`.
 */
export interface FileSource {
  getStatus(path: string): FileStatus | undefined;
  /** The names in a directory, sorted. */
  list(path: string): string[];
  /**
   * Returns the target of each dangling symbolic link in a directory. `getStatus` is undefined for such a
   * link.
   */
  listBrokenLinks?(path: string): Record<string, string>;
  read(path: string): Buffer;
  /**
   * Returns the metadata that a job needs to send the file. With `decrypt: false`, a vault is not decrypted.
   */
  getPayload(path: string, options?: { decrypt?: boolean }): Payload;
}
