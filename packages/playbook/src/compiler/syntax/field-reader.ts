import type { YamlDocument } from "#ansible/yaml/document";
import { describeType, isMapping, isScalarValue, type Mapping } from "#ansible/yaml/values";
import { isTemplate, isUnsafe } from "#jinja/environment/scope";
import type { Variables } from "#jinja/values/variables";
import { VARIABLE_NAME } from "#jinja/values/variables";
import { parseBooleanKeyword, parseNumberKeyword, parseTimeLimit } from "../../evaluation/keywords.ts";
import type { Condition, Templated } from "../../plan/playbook-plan.ts";
import type { Diagnostics, SourcePosition } from "./diagnostics.ts";

export interface YamlSource {
  file: string;
  document: YamlDocument;
  problems: Diagnostics;
}

/** A template or a condition, and where it was written. */
export interface TemplateSource {
  text: string;
  dialect: "inline" | "expression" | "file";
  at: SourcePosition;
}

/** Returns a reader for each mapping in `list`, such as a list of plays or tasks. */
export function createFieldReaders(
  source: YamlSource,
  list: unknown,
  itemName: string,
  at: SourcePosition,
): FieldReader[] {
  const { file, document, problems } = source;
  if (list == null) return [];
  if (!Array.isArray(list))
    return problems.add(at, `expected a list of ${itemName}s, and found ${describeType(list)}`) ?? [];
  return list.flatMap((item, index) => {
    if (isMapping(item)) return new FieldReader(source, item);
    const itemPosition = { file, line: document.getLine(list, index) };
    return (
      problems.add(itemPosition, `a ${itemName} must be a mapping, and this is ${describeType(item)}`) ?? []
    );
  });
}

/** Reads a play's or task's keywords by type. An invalid value is reported with its line, and is read as absent. */
export class FieldReader {
  readonly source: YamlSource;
  /** The templates and conditions in what has been read so far. */
  readonly templates: TemplateSource[];
  readonly #mapping: Mapping;
  readonly #readKeys = new Set<string>();

  constructor(source: YamlSource, mapping: Mapping, templates: TemplateSource[] = []) {
    this.source = source;
    this.#mapping = mapping;
    this.templates = templates;
  }

  has(key: string): boolean {
    return Object.hasOwn(this.#mapping, key);
  }

  /** Returns the keys that have not been read. */
  getUnreadKeys(): string[] {
    return Object.keys(this.#mapping).filter((key) => !this.#readKeys.has(key));
  }

  getPosition(key?: string): SourcePosition {
    return { file: this.source.file, line: this.source.document.getLine(this.#mapping, key) };
  }

  reportError(key: string | undefined, message: string): undefined {
    if (key) this.#readKeys.add(key);
    return this.source.problems.add(this.getPosition(key), message);
  }

  tryRead<Value>(key: string, read: () => Value): Value | undefined {
    return this.source.problems.tryRead(this.getPosition(key), read);
  }

  /** Returns the value without recording its templates. */
  readRaw(key: string): unknown {
    this.#readKeys.add(key);
    return this.has(key) ? (this.#mapping[key] ?? undefined) : undefined;
  }

  readValue(key: string): unknown {
    const value = this.readRaw(key);
    if (value !== undefined) this.recordTemplates(value, this.getPosition(key));
    return value;
  }

  readString(key: string): string | undefined {
    const value = this.readValue(key);
    if (isUnsafe(value)) return `{% raw %}${value.__ansible_unsafe}{% endraw %}`;
    if (!isScalarValue(value))
      return this.reportError(key, `${key} must be text, and is ${describeType(value)}`);
    return value === undefined ? undefined : String(value);
  }

  readStrings(key: string): string[] {
    const values = [this.readValue(key) ?? []].flat(2);
    if (values.every((value) => value !== null && isScalarValue(value))) return values.map(String);
    return this.reportError(key, `${key} must be text, or a list of texts`) ?? [];
  }

  readVariableName(key: string): string | undefined {
    const name = this.readString(key);
    if (name === undefined || VARIABLE_NAME.test(name)) return name;
    return this.reportError(key, `${key} must name a variable, with letters, digits and _ only`);
  }

  readBoolean(key: string): Templated<boolean> | undefined {
    return this.#readTyped(key, parseBooleanKeyword);
  }

  /** Reads a boolean that affects the plan's structure, and therefore cannot be a template. */
  readLiteralBoolean(key: string): boolean | undefined {
    const flag = this.readBoolean(key);
    return typeof flag === "string"
      ? this.reportError(key, `${key} must be true or false, not a template`)
      : flag;
  }

  readNumber(key: string): Templated<number> | undefined {
    return this.#readTyped(key, parseNumberKeyword);
  }

  readTimeLimit(key: string): Templated<number> | undefined {
    return this.#readTyped(key, parseTimeLimit);
  }

  readConditions(key: string): Condition[] {
    return this.has(key) ? this.recordConditions(key, this.readRaw(key), this.getPosition(key)) : [];
  }

  /** Templates in the variables are not recorded, since they are evaluated only if something reads them. */
  readVariables(key: string): Variables {
    const value = this.readRaw(key) ?? {};
    // Older playbooks write a list of mappings.
    const mappings: unknown[] = [value].flat();
    if (mappings.every(isMapping))
      return Array.isArray(value) ? Object.assign({}, ...mappings) : (value as Variables);
    return this.reportError(key, `${key} must be a mapping, and is ${describeType(value)}`) ?? {};
  }

  readMapping(key: string): FieldReader {
    const value = this.readRaw(key) ?? {};
    if (!isMapping(value)) this.reportError(key, `${key} must be a mapping, and is ${describeType(value)}`);
    return new FieldReader(this.source, isMapping(value) ? value : {}, this.templates);
  }

  readList(key: string, itemName: string): FieldReader[] {
    return createFieldReaders(this.source, this.readRaw(key), itemName, this.getPosition(key));
  }

  recordConditions(key: string, value: unknown, at: SourcePosition): Condition[] {
    return [value ?? []].flat().flatMap((condition: unknown, index): Condition[] => {
      const itemPosition = this.#getMemberPosition(value, index, at);
      if (typeof condition === "boolean") return [condition];
      if (typeof condition !== "string" && typeof condition !== "number") {
        const message = `${key} takes conditions, and this is ${describeType(condition)}. Quote one that holds ": "`;
        return this.source.problems.add(itemPosition, message) ?? [];
      }
      const text = String(condition);
      this.templates.push({
        text,
        dialect: text.startsWith("{{") ? "inline" : "expression",
        at: itemPosition,
      });
      return [text];
    });
  }

  recordTemplates(value: unknown, at: SourcePosition): void {
    if (typeof value === "string" && isTemplate(value))
      this.templates.push({ text: value, dialect: "inline", at });
    if (!Array.isArray(value) && (!isMapping(value) || isUnsafe(value))) return;
    for (const [key, item] of Object.entries(value)) {
      const itemPosition = this.#getMemberPosition(value, Array.isArray(value) ? Number(key) : key, at);
      for (const part of [key, item]) this.recordTemplates(part, itemPosition);
    }
  }

  #getMemberPosition(container: unknown, member: string | number, at: SourcePosition): SourcePosition {
    return { file: at.file, line: this.source.document.getLine(container, member) ?? at.line };
  }

  #readTyped<Value>(key: string, read: (key: string, value: unknown) => Value): Templated<Value> | undefined {
    const value = this.readValue(key);
    if (value === undefined || (typeof value === "string" && isTemplate(value))) return value;
    return this.tryRead(key, () => read(key, value));
  }
}
