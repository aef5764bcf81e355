// The `password` lookup, which generates a password once and stores it in a file.

import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { threadId } from "node:worker_threads";
import { locateEncodingError } from "#core/files/file-error";
import { expandPath } from "#core/files/paths";
import { decodeExactText } from "#core/text/encoding";
import type { Context } from "#jinja/environment/context";
import { getPlaybookDirectory, readText, requireEnvironment } from "#jinja/environment/file-search";
import { generateSalt, hashPassword } from "#jinja/formats/crypt";
import { Random } from "#jinja/python/random";
import { type Dict, toText } from "#jinja/values/conversion";
import { getOwnEntry } from "#jinja/values/signature";
import { checkLength } from "#jinja/values/types";
import { requireLocalAccess } from "../plugins/plugins.ts";
import { type Lookup, splitTerm } from "./request.ts";

const LOWER = "abcdefghijklmnopqrstuvwxyz";
const DIGITS = "0123456789";
const PUNCTUATION = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~";
const WHITESPACE = " \t\n\r\v\f";
/** The sets of Python's `string` module. */
const CHARACTER_SETS: Record<string, string> = {
  ascii_lowercase: LOWER,
  ascii_uppercase: LOWER.toUpperCase(),
  ascii_letters: LOWER + LOWER.toUpperCase(),
  digits: DIGITS,
  hexdigits: `${DIGITS}abcdefABCDEF`,
  octdigits: "01234567",
  punctuation: PUNCTUATION,
  whitespace: WHITESPACE,
  printable: DIGITS + LOWER + LOWER.toUpperCase() + PUNCTUATION + WHITESPACE,
};

interface Entry {
  password?: string;
  salt?: string;
  ident?: string;
}

function generatePassword({
  chars = ["ascii_letters", "digits", ".,:-_"],
  length = 20,
  seed = null,
}: Dict): string {
  // In the string form of `chars`, `,,` means a literal comma.
  const sets =
    typeof chars === "string"
      ? [chars.includes(",,") ? "," : "", ...chars.split(",")]
      : [chars].flat().map(toText);
  const alphabet = sets
    .map((set) => getOwnEntry(CHARACTER_SETS, set) ?? set)
    .join("")
    .replace(/["']/g, "");
  return new Random(seed === null ? null : toText(seed)).generateString(
    checkLength(Number(toText(length))),
    alphabet,
  );
}

function parseEntry(text: string | undefined): Entry {
  return text === undefined
    ? {}
    : {
        .../^(?<password>.*?)(?: salt=(?<salt>\S+)(?: ident=(?<ident>\S+))?)?$/s.exec(text.trimEnd())?.groups,
      };
}

function saveEntry(path: string, { password, salt, ident }: Entry): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const temporaryFile = `${path}.${process.pid}.${threadId}.new`;
  writeFileSync(
    temporaryFile,
    `${password}${salt ? ` salt=${salt}` : ""}${ident ? ` ident=${ident}` : ""}\n`,
    {
      mode: 0o600,
    },
  );
  renameSync(temporaryFile, path);
}

/**
 * Returns the entry at `path`. A missing password or salt is generated, shared with the other workers, and
 * saved.
 */
function getOrCreateEntry(path: string, options: Dict, context: Context): Entry {
  const { files, external } = requireEnvironment(context, "the lookup password");
  const scheme = options.encrypt ? toText(options.encrypt) : undefined;
  const stored = parseEntry(files.getStatus(path) && readText(context, path));
  if (stored.password !== undefined && (stored.salt || !scheme) && !external?.options.allowLocal)
    return stored;

  const local = requireLocalAccess(context, "the lookup password");
  const onDisk = parseEntry(
    existsSync(path) ? locateEncodingError(path, () => decodeExactText(readFileSync(path))) : undefined,
  );
  const existing = stored.password === undefined ? onDisk : stored;
  const password = local.getSharedValue(
    `password ${path}`,
    () => existing.password ?? generatePassword(options),
  );
  const salt = scheme
    ? local.getSharedValue(`salt ${path}`, () => existing.salt ?? generateSalt(scheme))
    : existing.salt;
  const entry = {
    password,
    salt,
    ident: existing.ident ?? (scheme === "bcrypt" ? toText(options.ident ?? "2b") : undefined),
  };
  // A file with another password is never overwritten: that password may be in use somewhere.
  if (existing.password === undefined || (onDisk.password === password && salt && !onDisk.salt))
    saveEntry(path, entry);
  return entry;
}

export const password: Lookup = ({ terms, options: namedOptions, context }) =>
  terms.map((term) => {
    const [name, inlineOptions] = splitTerm(term, ["length", "encrypt", "chars", "ident", "seed"]);
    const options = { ...namedOptions, ...inlineOptions };
    const path = expandPath(
      name,
      getPlaybookDirectory(context),
      requireEnvironment(context, "the lookup password").env,
    );
    const entry: Entry =
      path === "/dev/null"
        ? { password: generatePassword(options) }
        : getOrCreateEntry(path, options, context);
    const { password: plaintext = "", salt, ident = toText(options.ident ?? "") } = entry;
    return options.encrypt ? hashPassword(plaintext, toText(options.encrypt), { salt, ident }) : plaintext;
  });
