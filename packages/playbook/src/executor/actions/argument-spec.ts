// Checks a role's variables against its `argument_specs`. It converts nothing.

import { throwBadArguments } from "#ansible/modules/arguments/parse";
import { renderPreservingFloats } from "#ansible/templating/render";
import { HostwaveError } from "#core/errors";
import { isEqual } from "#jinja/values/comparison";
import { type Dict, getTypeName, isDict, isNumeric, toText } from "#jinja/values/conversion";
import type { ControllerAction } from "./controller-action.ts";

interface OptionSpec {
  type?: string;
  elements?: string;
  required?: boolean;
  default?: unknown;
  choices?: unknown[] | Dict;
  aliases?: string[];
  options?: Specs;
  mutually_exclusive?: string[][];
  required_together?: string[][];
  required_one_of?: string[][];
  required_if?: [string, unknown, string[], boolean?][];
  required_by?: Record<string, string | string[]>;
}
type Specs = Record<string, OptionSpec | null>;

const createPatternTest = (pattern: RegExp) => (value: unknown) =>
  (isNumeric(value) || typeof value === "string") && pattern.test(toText(value).trim());
const isSize = createPatternTest(/^\d*\.?\d*\s*[a-z]*$/i);
const isJson = (value: unknown): boolean =>
  typeof value === "string" || Array.isArray(value) || isDict(value);

/** Whether Ansible could convert a value to the type. */
const TYPE_TESTS: Record<string, (value: unknown) => boolean> = {
  str: () => true,
  path: () => true,
  raw: () => true,
  list: (value) => !isDict(value),
  dict: (value) => isDict(value) || (typeof value === "string" && /^\{|=/.test(value)),
  bool: createPatternTest(/^(y|yes|on|1|1\.0|true|t|n|no|off|0|0\.0|false|f)$/i),
  int: createPatternTest(/^([-+]?\d+(\.0*)?|True|False)$/),
  float: (value) =>
    isNumeric(value) || (typeof value === "string" && value.trim() !== "" && !Number.isNaN(Number(value))),
  bytes: isSize,
  bits: isSize,
  json: isJson,
  jsonarg: isJson,
};

export const validateArgumentSpec: ControllerAction = {
  parameters: ["argument_spec", "provided_arguments", "validate_args_context"],
  run(
    { argument_spec: specs, provided_arguments: provided = {}, validate_args_context: context = {} },
    { scope },
  ) {
    if (!isDict(specs)) return throwBadArguments("argument_spec must be a mapping");
    if (!isDict(provided)) return throwBadArguments("provided_arguments must be a mapping");
    const names = Object.keys(specs).filter((name) => scope.findLayer(name));
    const variables = Object.fromEntries(
      names.map((name) => [name, renderPreservingFloats(`{{ ${name} }}`, scope)]),
    );
    const errors = validateOptions({ ...variables, ...provided }, { options: specs as Specs }, []);
    if (errors.length === 0) return { msg: "The arg spec validation passed", validate_args_context: context };
    const msg = `Validation of arguments failed:\n${errors.join("\n")}`;
    return {
      failed: true,
      msg,
      argument_errors: errors,
      argument_spec_data: specs,
      validate_args_context: context,
    };
  },
};

/** `parentNames` are the names of the enclosing options, outermost first. */
function validateOptions(provided: Dict, parent: OptionSpec, parentNames: string[]): string[] {
  const specs = Object.entries(parent.options ?? {}).map(([name, spec]): [string, OptionSpec] => [
    name,
    spec ?? {},
  ]);
  const locationSuffix = parentNames.length > 0 ? ` found in ${parentNames.join(" -> ")}` : "";
  const listAliases = ([name, { aliases = [] }]: [string, OptionSpec]): string[] => [name, ...aliases];
  const values = new Map(
    specs.flatMap((entry) =>
      listAliases(entry)
        .filter((it) => it in provided)
        .map((it) => [entry[0], provided[it]]),
    ),
  );

  const missing = specs.filter(([name, spec]) => spec.required && !values.has(name)).map(([name]) => name);
  const known = specs.flatMap(listAliases);
  const unknown = Object.keys(provided)
    .filter((name) => !known.includes(name))
    .map((name) => [...parentNames, name].join("."));
  return [
    ...(missing.length > 0
      ? [`missing required arguments: ${missing.sort().join(", ")}${locationSuffix}`]
      : []),
    ...specs.flatMap(([name, spec]) =>
      values.has(name) ? validateValue(name, values.get(name), spec, parentNames) : [],
    ),
    ...validateRelations(values, parent).map((error) => error + locationSuffix),
    ...(unknown.length > 0
      ? [`${unknown.sort().join(", ")}. Supported parameters include: ${known.sort().join(", ")}.`]
      : []),
  ];
}

function validateValue(name: string, value: unknown, spec: OptionSpec, parentNames: string[]): string[] {
  const { type = "str", elements, choices, options } = spec;
  if (value === null && !spec.required) return [];
  const isWrongType = (item: unknown, expectedType: string): boolean => {
    if (!Object.hasOwn(TYPE_TESTS, expectedType))
      throw new HostwaveError("bad_arguments", `the spec of ${name} has the unknown type ${expectedType}`);
    return item === null
      ? expectedType !== "raw" && expectedType !== "str"
      : !TYPE_TESTS[expectedType]?.(item);
  };
  if (isWrongType(value, type))
    return [`argument '${name}' is of type ${getTypeName(value)} and we were unable to convert to ${type}`];

  const items = type !== "list" ? [value] : typeof value === "string" ? value.split(",") : [value].flat();
  const invalidIndex = elements === undefined ? -1 : items.findIndex((item) => isWrongType(item, elements));
  if (invalidIndex !== -1)
    return [
      `Elements value for option '${name}' is of type ${getTypeName(items[invalidIndex])} and we were unable to convert to ${elements}`,
    ];

  const allowed = isDict(choices) ? Object.keys(choices) : choices;
  const invalidItems = items.filter((item) =>
    allowed?.every((choice) => !isEqual(choice, item) && toText(choice) !== toText(item)),
  );
  if (allowed && invalidItems.length > 0) {
    return [
      `value of ${name} must be one of: ${allowed.map(toText).join(", ")}, got: ${invalidItems.map(toText).join(", ")}`,
    ];
  }
  return options
    ? items.filter(isDict).flatMap((item) => validateOptions(item, spec, [...parentNames, name]))
    : [];
}

function validateRelations(values: Map<string, unknown>, spec: OptionSpec): string[] {
  const countProvided = (names: string[]): number => names.filter((name) => values.has(name)).length;
  const {
    mutually_exclusive = [],
    required_together = [],
    required_one_of = [],
    required_if = [],
    required_by = {},
  } = spec;
  return [
    ...mutually_exclusive
      .filter((it) => countProvided(it) > 1)
      .map((it) => `parameters are mutually exclusive: ${it.join("|")}`),
    ...required_together
      .filter((it) => countProvided(it) % it.length > 0)
      .map((it) => `parameters are required together: ${it.join(", ")}`),
    ...required_one_of
      .filter((it) => countProvided(it) === 0)
      .map((it) => `one of the following is required: ${it.join(", ")}`),
    ...required_if
      .filter(
        ([name, value, requiredNames, any]) =>
          isEqual(values.get(name) ?? null, value) &&
          countProvided(requiredNames) < (any ? 1 : requiredNames.length),
      )
      .map(
        ([name, value, requiredNames]) =>
          `${name} is ${toText(value)} but these are missing: ${requiredNames.join(", ")}`,
      ),
    ...Object.entries(required_by)
      .filter(
        ([name, requiredNames]) =>
          values.has(name) && countProvided([requiredNames].flat()) < [requiredNames].flat().length,
      )
      .map(
        ([name, requiredNames]) =>
          `missing parameter(s) required by '${name}': ${[requiredNames].flat().join(", ")}`,
      ),
  ];
}
