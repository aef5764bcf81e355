import {
  type Alias,
  isAlias,
  isMap,
  isScalar,
  type ParsedNode,
  type Scalar,
  type YAMLMap,
  type YAMLSeq,
} from "yaml";
import { quoteForMessage } from "#core/files/file-error";
import { parseJsonScalar, parsePlainScalar, parseTaggedScalar } from "#jinja/formats/yaml-scalars";
import type { Secret } from "#jinja/values/variables";
import { getVaultCiphertext, isMapping, isScalarValue, type Mapping, setKey } from "./values.ts";

/** Where a list or mapping starts, and where each of its members does, in the order written. */
export interface Layout {
  readonly offset: number;
  readonly members: Map<string | number, Member>;
}

interface Member {
  readonly offset: number;
  readonly written?: string;
  readonly isAnchored?: boolean;
}

export interface BuildContext {
  readonly isJson: boolean;
  /** How many characters the document may hold once its aliases are written out. */
  readonly maxSize: number;
  createSecret(ciphertext: string, offset: number): Secret;
  warn(message: string, offset: number): void;
  fail(message: string, offset: number): never;
}

const COLLECTION_TAGS = new Set(["!unsafe", "!", "!!map", "!!seq", "!!set"]);

/**
 * Converts a syntax tree to plain values. The `yaml` library's own conversion types scalars differently from
 * Ansible.
 */
export class ValueBuilder {
  readonly layouts = new Map<object, Layout>();
  readonly #context: BuildContext;
  readonly #anchors = new Map<string, { value: unknown; size: number }>();
  #size = 0;

  constructor(context: BuildContext) {
    this.#context = context;
  }

  build(node: ParsedNode | null, withinUnsafe = false): unknown {
    if (node === null) return null;
    if (isAlias(node)) return this.#buildAlias(node);
    const tag = node.tag?.replace("tag:yaml.org,2002:", "!!");
    const unsafe = withinUnsafe || tag === "!unsafe";
    const sizeBefore = this.#size;
    this.#size += 1;
    if (node.anchor) this.#anchors.delete(node.anchor);
    const value = isScalar(node)
      ? this.#buildScalar(node, tag, unsafe)
      : this.#buildCollection(node, tag, unsafe);
    if (node.anchor) this.#anchors.set(node.anchor, { value, size: this.#size - sizeBefore });
    return value;
  }

  #buildAlias({ source, range: [offset] }: Alias.Parsed): unknown {
    const anchor =
      this.#anchors.get(source) ??
      this.#context.fail(
        "this alias names an anchor that is undefined or that contains the alias. Quote text that starts with *.",
        offset,
      );
    this.#size += anchor.size;
    if (this.#size > this.#context.maxSize) {
      this.#context.fail(
        "the aliases expand to far more than the file holds (an alias bomb). Nest fewer.",
        offset,
      );
    }
    return anchor.value;
  }

  #buildScalar(
    { source, type, range: [offset] }: Scalar.Parsed,
    tag: string | undefined,
    unsafe: boolean,
  ): unknown {
    this.#size += source.length;
    if (tag === "!vault" || tag === "!vault-encrypted") return this.#context.createSecret(source, offset);
    let value: unknown = source;
    if (tag && tag !== "!" && tag !== "!unsafe") value = parseTaggedScalar(tag, source);
    else if (type === "PLAIN")
      value = this.#context.isJson ? parseJsonScalar(source) : parsePlainScalar(source);
    if (value === undefined) this.#rejectTag(tag, offset);
    return unsafe && typeof value === "string" ? { __ansible_unsafe: value } : value;
  }

  #buildCollection(node: YAMLMap.Parsed | YAMLSeq.Parsed, tag: string | undefined, unsafe: boolean): unknown {
    const layout: Layout = { offset: node.range[0], members: new Map() };
    if (tag && !COLLECTION_TAGS.has(tag)) this.#rejectTag(tag, layout.offset);
    const value = isMap(node)
      ? this.#buildMapping(node, layout, unsafe)
      : this.#buildList(node, layout, unsafe);
    const ciphertext = getVaultCiphertext(value);
    if (ciphertext !== undefined) return this.#context.createSecret(ciphertext, layout.offset);
    this.layouts.set(value, layout);
    return tag === "!!set" ? Object.keys(value) : value;
  }

  #buildList(node: YAMLSeq.Parsed, { members }: Layout, unsafe: boolean): unknown[] {
    return node.items.map((item, index) => {
      // The one-pair mapping in `[a: b]` has no range of its own.
      item.range ??= node.range;
      members.set(index, { offset: item.range[0] });
      return this.build(item, unsafe);
    });
  }

  #buildMapping(node: YAMLMap.Parsed, { members }: Layout, unsafe: boolean): Mapping {
    const merged: Mapping[] = [];
    const explicitMembers = new Map<string, Member & { value: unknown }>();
    for (const pair of node.items) {
      const [offset] = pair.key.range;
      if (isScalar(pair.key) && pair.key.type === "PLAIN" && pair.key.source === "<<") {
        const sources = [this.build(pair.value, unsafe)].flat();
        if (!sources.every(isMapping)) this.#context.fail("<< takes a mapping, or a list of them.", offset);
        merged.push(...(sources as Mapping[]).reverse());
        continue;
      }
      const key = this.#buildKey(pair.key);
      if (explicitMembers.has(key))
        this.#context.warn(`the key ${quoteForMessage(key)} is repeated; the last one counts.`, offset);
      const written = isScalar(pair.key) ? pair.key.source : key;
      explicitMembers.set(key, {
        value: this.build(pair.value, unsafe),
        offset,
        written,
        isAnchored: !!pair.value?.anchor,
      });
    }
    const mapping: Mapping = {};
    for (const source of merged) {
      for (const [key, member] of this.layouts.get(source)?.members ?? []) {
        setKey(mapping, String(key), source[key]);
        members.set(key, member);
      }
    }
    for (const [key, member] of explicitMembers) {
      setKey(mapping, key, member.value);
      members.set(key, member);
    }
    return mapping;
  }

  #buildKey(node: ParsedNode): string {
    const key = this.build(node);
    if (isScalarValue(key)) return String(key);
    return this.#context.fail('a key must be text. Quote a value that starts with "{{".', node.range[0]);
  }

  #rejectTag(tag: string | undefined, offset: number): never {
    if (tag === "!!binary")
      return this.#context.fail(
        "a !!binary value must be UTF-8 text. Keep other data in a file, for copy.",
        offset,
      );
    // An unquoted password that starts with "!" reads as a tag, so only YAML's own tags are shown.
    const name = tag?.startsWith("!!") ? `the tag ${quoteForMessage(tag)}` : "the tag here";
    return this.#context.fail(
      `${name} is unknown or does not fit its value. Quote text that starts with !.`,
      offset,
    );
  }
}
