// The global functions of templates. A variable of the same name shadows one.
import { HostwaveError } from "#core/errors";
import type { Context } from "../environment/context.ts";
import { createDict } from "../python/collections.ts";
import { DateTime } from "../python/datetime.ts";
import { repr, requireInteger, requireString, toBoolean, toText } from "../values/conversion.ts";
import type { PyDict } from "../values/dict.ts";
import { boundMethod, type Callable, defineCallables } from "../values/signature.ts";
import {
  type Arguments,
  checkLength,
  omit,
  PyFunction,
  PyObject,
  requireDefined,
  throwTemplateError,
  Undefined,
} from "../values/types.ts";

export class Namespace extends PyObject {
  readonly type = "Namespace";
  readonly attributes: PyDict;

  constructor(attributes: PyDict) {
    super();
    this.attributes = attributes;
  }

  override getAttribute(name: string): unknown {
    return this.attributes.get(name);
  }

  override repr(): string {
    return `<Namespace ${repr(this.attributes)}>`;
  }
}

class Cycler extends PyObject {
  readonly type = "Cycler";
  readonly #items: unknown[];
  #position = 0;

  constructor(items: unknown[]) {
    super();
    this.#items = items.length > 0 ? items : throwTemplateError("cycler needs at least one item");
  }

  override getAttribute(name: string): unknown {
    if (name === "current") return this.#items[this.#position % this.#items.length];
    if (name === "next") return new PyFunction(() => this.#items[this.#position++ % this.#items.length]);
    if (name !== "reset") return undefined;
    return new PyFunction(() => {
      this.#position = 0;
      return null;
    });
  }
}

function createRange(start: number, stop: number, step: number): number[] {
  if (step === 0) throwTemplateError("the step of a range cannot be zero");
  return Array.from(
    { length: checkLength(Math.ceil((stop - start) / step)) },
    (_, index) => start + index * step,
  );
}

/** The function `lookup()`. */
function callLookup(context: Context, { positional: [name, ...terms], named }: Arguments): unknown {
  const { wantlist = false, errors = "strict", ...options } = named;
  let found: unknown[];
  try {
    found = context.extensions.runLookup(requireString(name), {
      terms: terms.map(requireDefined),
      options,
      context,
    });
  } catch (error) {
    const isIgnored = (errors === "ignore" || errors === "warn") && error instanceof HostwaveError;
    if (!isIgnored || error.code !== "template_error") throw error;
    return toBoolean(wantlist) ? [] : null;
  }
  if (toBoolean(wantlist) || found.length === 0) return found;
  if (found.length === 1) return found[0];
  return found.every((item) => typeof item === "string") ? found.join(",") : found;
}

const functions: Record<string, Callable<Context>> = {
  dict: (_, args) => createDict(args),
  namespace: (_, args) => new Namespace(createDict(args)),
  cycler: (_, { positional }) => new Cycler(positional),
  lookup: callLookup,
  query: (context, { positional, named }) =>
    callLookup(context, { positional, named: { ...named, wantlist: true } }),
  ...defineCallables<Context>({
    "range(start, stop, step)": (_, first, second = null, step = 1) =>
      createRange(
        second === null ? 0 : requireInteger(first),
        requireInteger(second ?? first),
        requireInteger(step),
      ),
    "undef(hint)": (_, hint = null) =>
      new Undefined(toText(hint ?? "a mandatory variable has not been given a value")),
    "now(utc, fmt)": (_, utc = false, format = null) => {
      const now = DateTime.fromEpochSeconds(Date.now() / 1000, toBoolean(utc));
      return format ? now.format(requireString(format)) : now;
    },
    "joiner(sep)": (_, separator = ", ") => {
      let calls = 0;
      return new PyFunction(() => (calls++ === 0 ? "" : separator));
    },
  }),
};

export function getGlobal(name: string, context: Context): unknown {
  return name === "omit" ? omit : boundMethod(functions, context, name === "q" ? "query" : name);
}
