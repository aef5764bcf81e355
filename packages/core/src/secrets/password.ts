// A password is a sequence of bytes, but options and stored runs hold strings. One that is not UTF-8 is held
// with each byte above 0x7f as the lone surrogate U+DC00 + byte, which JSON preserves.
import { isUtf8 } from "node:buffer";
import { stripByteOrderMark } from "../text/encoding.ts";

const SURROGATE_BASE = 0xdc00;

/** Returns the password in a file's `content`. As in Ansible, a script's output keeps its spaces. */
export function extractPassword(content: Buffer, { isScriptOutput }: { isScriptOutput: boolean }): Buffer {
  const padding = isScriptOutput ? /^[\r\n]+|[\r\n]+$/g : /^[ \t-\r]+|[ \t-\r]+$/g;
  return Buffer.from(stripByteOrderMark(content).toString("latin1").replace(padding, ""), "latin1");
}

export function convertPasswordToString(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return Array.from(bytes, (byte) => String.fromCharCode(byte > 0x7f ? SURROGATE_BASE + byte : byte)).join(
    "",
  );
}

/** The inverse of `convertPasswordToString`. Node's `latin1` keeps the low byte of each code unit. */
export function convertPasswordToBytes(password: string): Buffer {
  return Buffer.from(password, password.isWellFormed() ? "utf8" : "latin1");
}
