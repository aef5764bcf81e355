import { findTemplateReferences, findTemplates, type TemplateReferences } from "#ansible/templating/check";
import { mapLeaves } from "#jinja/values/conversion";
import { Secret, type Variables } from "#jinja/values/variables";
import type { TemplateSource } from "../syntax/field-reader.ts";

/** Which variables lead to which: a variable's value may be a template that reads others. */
export class VariableGraph {
  /** By name, every value that a variable is given, anywhere and for any host. */
  readonly #values = new Map<string, Set<unknown>>();
  readonly #templates = new Map<string, string[]>();
  readonly #uses = new Map<string, TemplateReferences>();
  readonly #ofHosts = new Set([
    "inventory_hostname",
    "inventory_hostname_short",
    "group_names",
    "ansible_host",
  ]);

  define(variables: Variables, { ofHost = false } = {}): void {
    for (const name in variables) {
      const values = this.#values.get(name) ?? new Set();
      if (ofHost) this.#ofHosts.add(name);
      if (values.has(variables[name])) continue;
      this.#values.set(name, values.add(variables[name]));
      this.#templates.delete(name);
    }
  }

  listNames(): string[] {
    return [...this.#values.keys()];
  }

  isDefined(name: string): boolean {
    return this.#values.has(name);
  }

  isHostSpecific(name: string): boolean {
    return this.#ofHosts.has(name);
  }

  getValues(name: string): unknown[] {
    return [...(this.#values.get(name) ?? [])];
  }

  /** The templates in the variable's values, and in those that come from an encrypted file. */
  getTemplates(name: string): string[] {
    let templates = this.#templates.get(name);
    if (!templates) {
      const opened = mapLeaves(this.getValues(name), (leaf) =>
        leaf instanceof Secret && leaf.ciphertext === undefined ? leaf.reveal() : leaf,
      );
      templates = [...new Set(findTemplates(opened))];
      this.#templates.set(name, templates);
    }
    return templates;
  }

  getUses(text: string, dialect: TemplateSource["dialect"] = "inline"): TemplateReferences {
    const uses = this.#uses.get(dialect + text) ?? findTemplateReferences(text, dialect);
    this.#uses.set(dialect + text, uses);
    return uses;
  }

  /** Those names, and all that their values can read. */
  findReachable(listNames: Iterable<string>): Set<string> {
    const reached = new Set(listNames);
    for (const name of reached) {
      for (const template of this.getTemplates(name))
        for (const next of this.getUses(template).variables) reached.add(next);
    }
    return reached;
  }
}
