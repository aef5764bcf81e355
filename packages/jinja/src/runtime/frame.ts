import type { Context } from "../environment/context.ts";
import type { Block } from "../syntax/ast.ts";
import type { ParsedTemplate } from "../syntax/parse.ts";
import { Undefined } from "../values/types.ts";
import { getGlobal } from "./globals.ts";

/** The services that a renderer provides to an executing template. */
export interface Runtime extends Context {
  /** A variable's value, or undefined if there is none of that name. */
  findVariable(name: string): unknown;
  /** Renders a string literal that contains template tags. */
  renderEmbedded(template: string): unknown;
  /** Loads the first of `names` that exists, with the syntax options of `from`. */
  load(names: string[], from: Source): Source | undefined;
  /**
   * Runs `compute` for a tag's top-level `expression`, checking limits and tracking values that derive from
   * secrets.
   */
  trackExpression(expression: string, compute: () => unknown): unknown;
  /** Records whether `value` is a secret, and returns it. */
  trackRead(value: unknown): unknown;
  /** Records the current file and line, for error messages. */
  setLocation(path: string, line: number): void;
}

export interface Source {
  template: ParsedTemplate;
  path?: string;
  /** The directories that are searched for included templates. */
  searchPath?: string[];
}

/** The execution state of one template and the templates that it extends. */
export interface Document {
  runtime: Runtime;
  source: Source;
  /** Each block's definitions, from the most derived template to the base template. */
  blocks: Map<string, Block[]>;
  /** Set by `extends`. From then on, what the template prints outside its blocks is dropped. */
  parent?: Source;
  /** False for a template that is imported without context. */
  hasContext: boolean;
}

/** The local variables of one lexical scope, such as a loop iteration or a macro call. */
export class Frame {
  readonly document: Document;
  readonly names: Map<string, unknown>;
  readonly #outer: Frame | undefined;

  constructor(document: Document, outer?: Frame, names: Iterable<[string, unknown]> = []) {
    this.document = document;
    this.#outer = outer;
    this.names = new Map(names);
  }

  createChild(names?: Iterable<[string, unknown]>): Frame {
    return new Frame(this.document, this, names);
  }

  /** The frame of the document's top level. */
  get top(): Frame {
    return this.#outer?.document === this.document ? this.#outer.top : this;
  }

  get(name: string): unknown {
    for (let frame: Frame | undefined = this; frame; frame = frame.#outer) {
      if (frame.names.has(name)) return frame.names.get(name);
    }
    const { runtime, hasContext } = this.document;
    const value = hasContext ? runtime.findVariable(name) : undefined;
    return value !== undefined
      ? value
      : (getGlobal(name, runtime) ?? new Undefined(`'${name}' is undefined`));
  }
}
