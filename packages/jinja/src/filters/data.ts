import { parseAllDocuments } from "yaml";
import { HostwaveError } from "#core/errors";
import { type Context, type Plugin, withContext } from "../environment/context.ts";
import { toYaml } from "../formats/yaml-writer.ts";
import { escapeUnicode, parseJson, toJson } from "../python/json.ts";
import {
  getTypeName,
  repr,
  requireNumber,
  requireString,
  toBoolean,
  toList,
  toText,
} from "../values/conversion.ts";
import { defineCallables } from "../values/signature.ts";
import { throwTemplateError, Undefined } from "../values/types.ts";

function parseOrFail(format: string, parse: () => unknown): unknown {
  try {
    return parse();
  } catch (error) {
    if (!(error instanceof SyntaxError || error instanceof HostwaveError)) throw error;
    // The parser's message quotes part of the input, which may be a secret.
    return throwTemplateError(`the text is not valid ${format}`);
  }
}

function parseYamlText(text: string, { extensions }: Context): unknown {
  return parseOrFail("YAML", () => extensions.parseYaml(text.replace(/\r\n?/g, "\n")));
}

function createJsonFilter(nice: boolean): Plugin {
  return (value, { positional, named }) => {
    const {
      indent = nice ? (positional[0] ?? 4) : null,
      sort_keys: sortKeys = nice && (positional[1] ?? true),
    } = named;
    const separators =
      named.separators && !nice
        ? (toList(named.separators).map(requireString) as [string, string])
        : undefined;
    return toJson(value, {
      indent,
      sortKeys: toBoolean(sortKeys),
      ascii: toBoolean(named.ensure_ascii ?? true),
      separators,
    });
  };
}

function createYamlFilter(nice: boolean): Plugin {
  return (value, { positional, named }) => {
    const {
      indent = nice ? (positional[0] ?? 4) : 2,
      width = 80,
      default_flow_style: flow = nice ? false : null,
    } = named;
    return toYaml(value, {
      indent: requireNumber(indent ?? 2),
      width: requireNumber(width ?? 80),
      flow: flow === null ? undefined : toBoolean(flow),
      sortKeys: toBoolean(named.sort_keys ?? true),
      quote: named.default_style ? requireString(named.default_style) : undefined,
      explicitStart: toBoolean(named.explicit_start),
      explicitEnd: toBoolean(named.explicit_end),
    });
  };
}

export const dataFilters: Record<string, Plugin> = {
  to_json: createJsonFilter(false),
  to_nice_json: createJsonFilter(true),
  to_yaml: createYamlFilter(false),
  to_nice_yaml: createYamlFilter(true),
  ...withContext({
    from_yaml: ({ value, context }) =>
      typeof value === "string" ? context.resolve(parseYamlText(value, context)) : value,
    from_yaml_all: ({ value, context }) => {
      if (typeof value !== "string") return value ?? [];
      const documents = parseAllDocuments(value, { schema: "failsafe" });
      return context.resolve(
        documents.map(({ range: [start, , end] }) => parseYamlText(value.slice(start, end), context)),
      );
    },
  }),
  ...defineCallables({
    "default d(default_value, boolean)": (value, fallback = "", ifFalse = false) =>
      value instanceof Undefined || (toBoolean(ifFalse) && !toBoolean(value)) ? fallback : value,
    "mandatory(msg)": (value, message = null) =>
      value instanceof Undefined
        ? throwTemplateError(toText(message ?? `a mandatory variable is missing: ${value.reason}`))
        : value,
    "ternary(true_val, false_val, none_val)": (value, yes, no = null, none = null) => {
      if (value === null && none !== null) return none;
      return toBoolean(value) ? yes : no;
    },
    type_debug: (value) => (value instanceof Undefined ? "UndefinedMarker" : getTypeName(value)),
    "tojson(indent)": (value, indent = null) =>
      toJson(value, { indent, sortKeys: true }).replace(/[<>&']/g, escapeUnicode),
    from_json: (value) => {
      const text = requireString(value);
      return parseOrFail("JSON", () => parseJson(text));
    },
    // Under Ansible it neither sorts nor wraps.
    pprint: repr,
  }),
};
