// Python's `os.path`, where it differs from Node's.
import { posix } from "node:path";

export function basename(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function dirname(path: string): string {
  const head = path.slice(0, path.lastIndexOf("/") + 1);
  return /^\/*$/.test(head) ? head : head.replace(/\/+$/, "");
}

export function splitExtension(path: string): [root: string, extension: string] {
  const extension = posix.extname(basename(path).replace(/^\.+/, ""));
  return [path.slice(0, path.length - extension.length), extension];
}

export function normalize(path: string): string {
  return (/^\/\/(?!\/)/.test(path) ? "/" : "") + posix.normalize(path).replace(/(?<=.)\/$/, "");
}

/** An absolute part discards the parts before it. */
export function join(parts: readonly string[]): string {
  return parts.reduce((path, part) => {
    if (part.startsWith("/") || path === "") return part;
    return path.endsWith("/") ? path + part : `${path}/${part}`;
  }, "");
}

export function splitDrive(path: string): [drive: string, rest: string] {
  const [drive = ""] = /^(?:.:|[\\/]{2}[^\\/]*(?:[\\/][^\\/]*)?)/s.exec(path) ?? [];
  return [drive, path.slice(drive.length)];
}

export function splitWindowsPath(path: string): [directory: string, name: string] {
  const [drive, rest] = splitDrive(path);
  const cut = Math.max(rest.lastIndexOf("/"), rest.lastIndexOf("\\")) + 1;
  const head = rest.slice(0, cut);
  return [drive + (head.replace(/[\\/]+$/, "") || head), rest.slice(cut)];
}
