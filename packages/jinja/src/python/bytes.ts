import { escapeAsHex, requireString } from "../values/conversion.ts";
import { boundMethod, defineCallables } from "../values/signature.ts";
import { PyObject, throwTemplateError } from "../values/types.ts";

const ENCODINGS: Record<string, BufferEncoding> = {
  utf8: "utf8",
  ascii: "ascii",
  utf16le: "utf16le",
  utf16: "utf16le",
  utf16be: "utf16le",
  latin1: "latin1",
  iso88591: "latin1",
};

function resolveEncoding(name: unknown): [plainName: string, encoding: BufferEncoding] {
  const normalizedName = requireString(name).toLowerCase().replace(/[-_]/g, "");
  return [
    normalizedName,
    ENCODINGS[normalizedName] ?? throwTemplateError(`the encoding ${requireString(name)} is not supported`),
  ];
}

/** The characters that each single-byte encoding lacks. */
const UNENCODABLE: Record<string, RegExp> = {
  ascii: /\P{ASCII}/gu,
  latin1: /[\u{100}-\u{10FFFF}]/gu,
};

/** Returns what Python's error handler `errors` puts in place of invalid input. `strict` fails with `problem`. */
function handleInvalid(errors: unknown, replacement: string, message: string): string {
  if (errors === "replace") return replacement;
  return errors === "ignore" ? "" : throwTemplateError(message);
}

export function encodeString(text: string, name: unknown = "utf-8", errors: unknown = "strict"): Buffer {
  const [normalizedName, encoding] = resolveEncoding(name);
  const unencodable = UNENCODABLE[encoding];
  const message = `the text has a character that ${requireString(name)} cannot encode. Use utf-8.`;
  const encodable = unencodable ? text.replace(unencodable, () => handleInvalid(errors, "?", message)) : text;
  const bytes = Buffer.from(normalizedName === "utf16" ? `\uFEFF${encodable}` : encodable, encoding);
  return normalizedName === "utf16be" ? bytes.swap16() : bytes;
}

/** Decodes `bytes`, and fails on invalid ones unless `errors` is `replace` or `ignore`. `subject` names them in the error. */
export function decodeString(
  bytes: Buffer,
  name: unknown = "utf-8",
  { subject = "the data", errors = "strict" }: { subject?: string; errors?: unknown } = {},
): string {
  const [normalizedName, encoding] = resolveEncoding(name);
  if (encoding === "latin1") return bytes.toString(encoding);
  const message = `${subject} is not valid ${requireString(name)}. Convert it or name its encoding; to move binary data, use copy or fetch.`;
  const replaceInvalid = (): string => handleInvalid(errors, "\uFFFD", message);
  if (encoding === "ascii") return bytes.toString("latin1").replace(/\P{ASCII}/gu, replaceInvalid);
  const isBigEndian =
    normalizedName === "utf16be" || (normalizedName === "utf16" && bytes[0] === 0xfe && bytes[1] === 0xff);
  const label = encoding === "utf8" ? "utf-8" : isBigEndian ? "utf-16be" : "utf-16le";
  const fatal = errors !== "replace" && errors !== "ignore";
  try {
    const text = new TextDecoder(label, { fatal, ignoreBOM: normalizedName !== "utf16" }).decode(bytes);
    return fatal ? text : text.replaceAll("\uFFFD", replaceInvalid);
  } catch {
    return throwTemplateError(message);
  }
}

/** What `str.encode()` gives. */
export class Bytes extends PyObject {
  readonly type = "bytes";
  readonly bytes: Buffer;

  constructor(bytes: Buffer) {
    super();
    this.bytes = bytes;
  }

  override getAttribute(name: string): unknown {
    return boundMethod(methods, this.bytes, name);
  }

  override items(): unknown[] {
    return [...this.bytes];
  }

  override sortKey(): string {
    return this.bytes.toString("latin1");
  }

  override toData(): string {
    return decodeString(this.bytes);
  }

  override repr(): string {
    return `b'${this.sortKey()
      .replace(/[\\']/g, "\\$&")
      .replaceAll("\n", "\\n")
      .replace(/[^ -~]/g, escapeAsHex)}'`;
  }
}

const methods = defineCallables<Buffer>({
  "decode(encoding, errors)": (bytes, encoding = "utf-8", errors = "strict") =>
    decodeString(bytes, encoding, { errors }),
  hex: (bytes) => bytes.toString("hex"),
});
