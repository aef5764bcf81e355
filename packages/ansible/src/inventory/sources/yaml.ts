import { addErrorLocation, InputError, quoteForMessage, type Warn } from "#core/files/file-error";
import type { YamlDocument } from "../../yaml/document.ts";
import { describeType, isEmpty, isMapping, isScalarValue, type Mapping } from "../../yaml/values.ts";
import type { Graph, Group } from "../model/graph.ts";
import { addEntry } from "./host-entry.ts";

const SECTIONS = new Set(["hosts", "children", "vars"]);
const MISSPELT_SECTION = /^(host|child|var)\w{0,4}$/i;

/** Groups with `hosts`, `children` and `vars` as mappings: a static YAML or JSON inventory. */
export function readYamlGroups(graph: Graph, document: YamlDocument, file: string, warn: Warn): void {
  const reader = new GroupsReader(graph, document, (message) =>
    warn(`${file}:${reader.getLineNumber()}: ${message}`),
  );
  try {
    reader.read();
  } catch (error) {
    throw addErrorLocation(error, file, reader.getLineNumber());
  }
}

interface Member {
  readonly name: string;
  readonly value: unknown;
}

class GroupsReader {
  readonly #graph: Graph;
  readonly #document: YamlDocument;
  readonly #warn: Warn;
  #location: [container: unknown, key?: string];

  constructor(graph: Graph, document: YamlDocument, warn: Warn) {
    this.#graph = graph;
    this.#document = document;
    this.#warn = warn;
    this.#location = [document.value];
  }

  getLineNumber(): number {
    return this.#document.getLine(...this.#location) ?? 1;
  }

  read(): void {
    const groups = this.#document.value ?? {};
    if (!isMapping(groups)) {
      throw new InputError(
        `expected groups, but found ${describeType(groups)}. Start with "all:", then "hosts:".`,
      );
    }
    for (const member of this.#iterateMembers(groups)) {
      const { name, value } = member;
      const isAnchored = this.#document.isAnchored(groups, name);
      const namesNoHosts =
        isAnchored || isEmpty(value) || describeType(value) === "a number" || value === true;
      if (value !== null && !isMapping(value) && namesNoHosts) {
        this.#warn(`${quoteForMessage(name)} is not a group, and is ignored.`);
      } else this.#readGroup(member, isAnchored);
    }
  }

  #readGroup({ name, value }: Member, isAnchored = false): Group {
    const body = value ?? {};
    if (!isMapping(body)) {
      throw new InputError(
        `the group ${quoteForMessage(name)} holds ${describeType(body)}. Put its hosts under "hosts:".`,
      );
    }
    const group = this.#graph.getOrCreateGroup(name);
    for (const section of this.#iterateMembers(body)) {
      if (SECTIONS.has(section.name)) this.#readSection(group, section);
      else
        this.#reportUnknownKey(group, section, isAnchored || this.#document.isAnchored(body, section.name));
    }
    return group;
  }

  /** Ansible skips every unknown key. Here, one that may have been meant to add hosts is an error. */
  #reportUnknownKey(group: Group, { name, value }: Member, isAnchored: boolean): void {
    const message = `${quoteForMessage(name)} in the group ${quoteForMessage(group.name)} is not hosts, children or vars`;
    if (!isAnchored && (value === null || !isScalarValue(value) || MISSPELT_SECTION.test(name))) {
      throw new InputError(`${message}. Check its spelling and indentation.`);
    }
    this.#warn(`${message}, and is ignored.`);
  }

  #readSection(group: Group, section: Member): void {
    for (const member of this.#listSectionMembers(section)) {
      if (section.name === "vars") this.#graph.setGroupVariable(group, member.name, member.value);
      else if (section.name === "hosts") this.#readHost(group, member);
      else {
        const location = this.#location;
        const child = this.#readGroup(member);
        this.#location = location;
        this.#graph.addChild(group, child);
      }
    }
  }

  #listSectionMembers({ name, value }: Member): Iterable<Member> {
    if (value === null) return [];
    if (isMapping(value)) return this.#iterateMembers(value, name === "vars" ? "key" : "written");
    // YAML folds several names without colons into one string, which must not be accepted as a host name.
    if (typeof value === "string" && !/\s/.test(value)) return [{ name: value, value: null }];
    const form = name === "vars" ? '"name: value"' : 'each name with a colon and no dash, as in "web1:"';
    throw new InputError(`"${name}" must be a mapping, not ${describeType(value)}. Write ${form}.`);
  }

  #readHost(group: Group, { name, value }: Member): void {
    const variables = isEmpty(value) ? {} : value;
    if (!isMapping(variables)) {
      throw new InputError(
        `the host ${quoteForMessage(name)} holds ${describeType(value)}. Write its variables as "name: value".`,
      );
    }
    for (const host of addEntry(this.#graph, group, name)) this.#graph.setHostVariables(host, variables);
  }

  /** By default a name is the key's source text, so that a host named `no` or `010` is not converted. */
  *#iterateMembers(mapping: Mapping, naming: "written" | "key" = "written"): Iterable<Member> {
    for (const entry of this.#document.getEntries(mapping)) {
      this.#location = [mapping, entry.key];
      yield { name: entry[naming], value: entry.value };
    }
  }
}
