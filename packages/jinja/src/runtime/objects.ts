// The objects that statements make.

import type { MacroDefinition } from "../syntax/ast.ts";
import { isEqual } from "../values/comparison.ts";
import { toText } from "../values/conversion.ts";
import { PyDict } from "../values/dict.ts";
import { getOwnEntry } from "../values/signature.ts";
import {
  type Arguments,
  createTuple,
  PyFunction,
  PyObject,
  throwTemplateError,
  Undefined,
} from "../values/types.ts";
import { evaluateNode } from "./evaluate.ts";
import type { Frame } from "./frame.ts";

/** The variable `loop`. */
export class Loop extends PyObject {
  readonly type = "loop";
  index = 0;
  readonly #items: readonly unknown[];
  readonly #depth: number;
  readonly #recurse: ((items: unknown) => unknown) | undefined;
  #lastSeen: unknown[] | undefined;

  constructor(items: readonly unknown[], depth: number, recurse?: (items: unknown) => unknown) {
    super();
    this.#items = items;
    this.#depth = depth;
    this.#recurse = recurse;
  }

  override getAttribute(name: string): unknown {
    const [index, items] = [this.index, this.#items];
    const { length } = items;
    if (name === "previtem") return index > 0 ? items[index - 1] : new Undefined("there is no previous item");
    if (name === "nextitem")
      return index < length - 1 ? items[index + 1] : new Undefined("there is no next item");
    if (name === "cycle") return new PyFunction(({ positional }) => positional[index % positional.length]);
    if (name === "changed") return new PyFunction(({ positional }) => this.#hasChanged(positional));
    const counts = {
      index: index + 1,
      index0: index,
      revindex: length - index,
      revindex0: length - index - 1,
    };
    const ends = { first: index === 0, last: index === length - 1 };
    return getOwnEntry<unknown>(
      { ...counts, ...ends, length, depth: this.#depth + 1, depth0: this.#depth },
      name,
    );
  }

  override call({ positional: [items] }: Arguments): unknown {
    return this.#recurse
      ? this.#recurse(items)
      : throwTemplateError('only a loop that is marked "recursive" can be called');
  }

  #hasChanged(values: unknown[]): boolean {
    const same = this.#lastSeen !== undefined && isEqual(this.#lastSeen, values);
    this.#lastSeen = values;
    return !same;
  }
}

export class Macro extends PyObject {
  readonly type = "macro";
  readonly #definition: MacroDefinition;
  readonly #definitionFrame: Frame;
  readonly #render: (frame: Frame) => unknown;

  constructor(definition: MacroDefinition, definitionFrame: Frame, render: (frame: Frame) => unknown) {
    super();
    this.#definition = definition;
    this.#definitionFrame = definitionFrame;
    this.#render = render;
  }

  override getAttribute(name: string): unknown {
    const { name: macroName, parameters } = this.#definition;
    return getOwnEntry<unknown>(
      { name: macroName, arguments: createTuple(parameters.map((parameter) => parameter.name)) },
      name,
    );
  }

  override call({ positional, named }: Arguments): unknown {
    const { name: macroName, parameters, catchesPositional, catchesNamed } = this.#definition;
    const [frame, rest] = [this.#definitionFrame.createChild(), PyDict.of(named)];
    for (const [index, { name, fallback }] of parameters.entries()) {
      let value = index < positional.length ? positional[index] : rest.get(name);
      if (index >= positional.length) rest.delete(name);
      if (value === undefined)
        value = fallback ? evaluateNode(fallback, frame) : new Undefined(`${macroName} got no '${name}'`);
      frame.names.set(name, value);
    }
    if (rest.has("caller")) frame.names.set("caller", rest.get("caller"));
    rest.delete("caller");
    if (catchesNamed) frame.names.set("kwargs", rest);
    else if (rest.size > 0)
      throwTemplateError(`the macro ${macroName} has no argument "${toText(rest.keys()[0])}"`);
    if (catchesPositional) frame.names.set("varargs", createTuple(positional.slice(parameters.length)));
    else if (positional.length > parameters.length)
      throwTemplateError(`too many arguments for the macro ${macroName}`);
    return this.#render(frame);
  }
}

/** An imported template, or the variable `self`. */
export class Module extends PyObject {
  readonly type = "module";
  readonly #find: (name: string) => unknown;

  constructor(find: (name: string) => unknown) {
    super();
    this.#find = find;
  }

  override getAttribute(name: string): unknown {
    return name.startsWith("_") ? undefined : this.#find(name);
  }
}
