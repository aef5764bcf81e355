import { addErrorLocation, InputError, quoteForMessage } from "#core/files/file-error";
import { type Mapping, setKey } from "../../yaml/values.ts";
import type { Graph, Group } from "../model/graph.ts";
import { iterateLines, splitHostLine } from "../syntax/host-line.ts";
import { parsePythonLiteral } from "../syntax/python-literal.ts";
import { addEntry } from "./host-entry.ts";

const SECTION = /^\[([^:\]\s]+)(?::(\w+))?\]\s*(?:#.*)?$/;
const CHILD = /^([^:\]\s]+)\s*(?:#.*)?$/;
/** A no-break space in the host's name or before a variable's. Elsewhere it may be part of a value. */
const NO_BREAK_SEPARATOR = /^[^ \t=]*\xa0|\xa0\w+=/;

export function readIni(graph: Graph, text: string, file: string): void {
  const reader = new IniReader(graph);
  try {
    for (const line of iterateLines(text)) reader.read(line);
    reader.finish();
  } catch (error) {
    throw addErrorLocation(error, file, reader.line);
  }
}

class IniReader {
  line = 0;
  readonly #graph: Graph;
  #group: Group;
  #section = "hosts";
  /**
   * Groups that `:children` or `:vars` references before their own section. `finish` rejects any that remain.
   */
  readonly #undeclared = new Map<string, { line: number; parents: Group[] }>();

  constructor(graph: Graph) {
    this.#graph = graph;
    this.#group = graph.ungrouped;
  }

  read(line: string): void {
    this.line += 1;
    if (line === "" || line[0] === "#" || line[0] === ";") return;
    if (line.startsWith("//")) throw new InputError('"//" starts no comment here. Use "#".');
    const header = SECTION.exec(line);
    if (header) this.#enterSection(header[1] as string, header[2] ?? "hosts");
    else if (line[0] === "[" && (line.endsWith("]") || !line.includes("]"))) {
      throw new InputError(
        `${quoteForMessage(line)} is not a section. Write [group], [group:vars] or [group:children].`,
      );
    } else if (this.#section === "hosts") this.#readHostLine(line);
    else if (this.#section === "children") this.#readChildLine(line);
    else this.#readVariableLine(line);
  }

  finish(): void {
    for (const [name, { line }] of this.#undeclared) {
      this.line = line;
      throw new InputError(
        `the group ${quoteForMessage(name)} is never defined. Check its spelling, or add [${name}].`,
      );
    }
  }

  #enterSection(name: string, section: string): void {
    if (!["hosts", "vars", "children"].includes(section)) {
      throw new InputError(`[${name}:${section}] is not a kind of section. Use :vars or :children.`);
    }
    if (section === "vars" && !this.#graph.groups.has(name)) this.#addForwardReference(name);
    this.#group = this.#graph.getOrCreateGroup(name);
    this.#section = section;
    if (section === "vars") return;
    for (const parent of this.#undeclared.get(name)?.parents ?? []) this.#graph.addChild(parent, this.#group);
    this.#undeclared.delete(name);
  }

  #addForwardReference(name: string): Group[] {
    const entry = this.#undeclared.getOrInsert(name, { line: this.line, parents: [] });
    return entry.parents;
  }

  #readChildLine(line: string): void {
    const name = CHILD.exec(line)?.[1];
    if (!name)
      throw new InputError(
        `${quoteForMessage(line)} is not a group name. A :children section has one a line.`,
      );
    const child = this.#graph.groups.get(name);
    if (child) this.#graph.addChild(this.#group, child);
    else this.#addForwardReference(name).push(this.#group);
  }

  #readHostLine(line: string): void {
    if (line.includes("\xa0") && NO_BREAK_SEPARATOR.test(line.replace(/"[^"]*"|'[^']*'|#.*/g, ""))) {
      throw new InputError("a no-break space stands between two words of this line. Use a plain one.");
    }
    const words = splitHostLine(line);
    const entry = words.shift() ?? "";
    if (entry === "---") throw new InputError('"---" starts YAML. Give the file the extension .yml.');
    if (entry.includes("="))
      throw new InputError("the line starts with a variable. Put a host first, or use [group:vars].");
    const variables: Mapping = {};
    for (const word of words) {
      const [name, value] = splitAssignment(word, "after the host; quote a value that has spaces");
      setKey(variables, name, parsePythonLiteral(value));
    }
    for (const host of addEntry(this.#graph, this.#group, entry))
      this.#graph.setHostVariables(host, variables);
  }

  #readVariableLine(line: string): void {
    const [name, value] = splitAssignment(line, "in a :vars section");
    this.#graph.setGroupVariable(this.#group, name.trim(), parsePythonLiteral(value.trim()));
  }
}

/** The error omits `text`, which may be part of a password. */
function splitAssignment(text: string, location: string): [name: string, value: string] {
  const index = text.indexOf("=");
  if (index < 1) throw new InputError(`expected name=value ${location}.`);
  return [text.slice(0, index), text.slice(index + 1)];
}
