import { FileError, type Warn } from "#core/files/file-error";
import { rejectJsonComments } from "../files/paste-errors.ts";
import { readText } from "../files/text.ts";
import { Vault } from "../files/vault.ts";
import { ValueBuilder } from "./builder.ts";
import { parseSimpleYaml } from "./fast-parser.ts";
import { parseTree } from "./tree.ts";
import { getVaultCiphertext, isMapping, type Mapping } from "./values.ts";

export interface YamlOptions {
  /** Decrypts encrypted files and `!vault` values. */
  readonly vault?: Vault;
  readonly onWarning?: Warn;
}

export interface YamlDocument {
  /** Plain data; null for an empty file. `!vault` gives a `Secret`, and `!unsafe` `{ __ansible_unsafe }`. */
  readonly value: unknown;
  /** The line of a list or mapping inside `value`, or of one of its members. */
  getLine(container: unknown, member?: string | number): number | undefined;
  /** A mapping's members in the file's order. `written` is the key before typing: `no`, not `false`. */
  getEntries(mapping: Mapping): { key: string; written: string; value: unknown }[];
  /** Whether a member's value has an `&anchor`, and so may be there only to be used elsewhere. */
  isAnchored(mapping: Mapping, key: string): boolean;
}

/** JSON.parse takes any depth, but the code that walks its result is recursive. */
const MAX_DEPTH = 500;
/** JSON.parse rounds long integers, makes an integer of `3.0`, and moves numeric keys to the front. */
const LOST_IN_JSON = /[:,[]\s*-?(?:\d{16}|\d+\.0+\s*[,\]}])|"\d+"\s*:/;

/** Reads a YAML or JSON file, which may be vault-encrypted as a whole. */
export function readYamlFile(path: string, options: YamlOptions = {}): YamlDocument {
  const { vault = new Vault() } = options;
  return parseYaml(vault.decryptIfEncrypted(readText(path), path), path, options);
}

/** YAML 1.1 as Ansible reads it, which is as JSON if it is JSON. `file` names the text in errors. */
export function parseYaml(text: string, file: string, options: YamlOptions = {}): YamlDocument {
  const json = parseJson(text, file, options);
  if (json === undefined) rejectJsonComments(text, file);
  const fastValue = json ?? parseSimpleYaml(text);
  if (isDeeperThan(MAX_DEPTH, json)) throw new FileError(file, 1, "it is nested too deeply.", "bad_yaml");
  if (!fastValue || (json && LOST_IN_JSON.test(text)))
    return parseWithPositions(text, file, options, json !== undefined);
  return {
    value: fastValue,
    getEntries: (mapping) => Object.keys(mapping).map((key) => ({ key, written: key, value: mapping[key] })),
    isAnchored: () => false,
    getLine: createLazyLineLookup(fastValue, () => parseWithPositions(text, file, {}, json !== undefined)),
  };
}

function parseJson(text: string, file: string, { vault = new Vault() }: YamlOptions): object | undefined {
  if (!/^\s*[{[]/.test(text)) return undefined;
  const revive = (_key: string, value: unknown): unknown => {
    const ciphertext = getVaultCiphertext(value);
    return ciphertext === undefined ? value : vault.createSecret(ciphertext, file);
  };
  try {
    return JSON.parse(text, text.includes("__ansible_vault") ? revive : undefined);
  } catch {
    return undefined;
  }
}

function isDeeperThan(depth: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  for (const key in value) if (depth === 0 || isDeeperThan(depth - 1, (value as Mapping)[key])) return true;
  return false;
}

/**
 * Line numbers are needed only for errors, so a document from a fast parser is parsed again, with positions,
 * on the first lookup.
 */
function createLazyLineLookup(value: object, reread: () => YamlDocument): YamlDocument["getLine"] {
  let positioned: YamlDocument | undefined;
  const counterparts = new Map<unknown, unknown>();
  return (container, member) => {
    if (!positioned) {
      positioned = reread();
      counterparts.set(value, positioned.value);
      for (const [original, counterpart] of counterparts) {
        for (const [key, item] of Object.entries(original as object)) {
          if (isMapping(item) || Array.isArray(item)) counterparts.set(item, (counterpart as Mapping)[key]);
        }
      }
    }
    return positioned.getLine(counterparts.get(container), member);
  };
}

function parseWithPositions(text: string, file: string, options: YamlOptions, isJson: boolean): YamlDocument {
  const { vault = new Vault(), onWarning } = options;
  const { root, getLineAt } = parseTree(text, file);
  const builder = new ValueBuilder({
    isJson,
    maxSize: 1_000_000 + 200 * text.length,
    createSecret: (ciphertext, offset) => vault.createSecret(ciphertext, file, getLineAt(offset)),
    warn: (message, offset) => onWarning?.(`${file}:${getLineAt(offset)}: ${message}`),
    fail(message, offset) {
      throw new FileError(file, getLineAt(offset), message, "bad_yaml");
    },
  });
  const { layouts } = builder;
  return {
    value: builder.build(root),
    getLine(container, member) {
      const layout = layouts.get(container as object);
      return layout && getLineAt((layout.members.get(member ?? -1) ?? layout).offset);
    },
    isAnchored: (mapping, key) => layouts.get(mapping)?.members.get(key)?.isAnchored ?? false,
    getEntries: (mapping) =>
      Array.from(layouts.get(mapping)?.members ?? [], ([key, { written = "" }]) => ({
        key: String(key),
        written,
        value: mapping[key],
      })),
  };
}
