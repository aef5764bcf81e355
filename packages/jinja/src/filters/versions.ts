import { operators } from "../python/operators.ts";
import type { ComparisonOperator } from "../syntax/ast.ts";
import { compareValues } from "../values/comparison.ts";
import { toBoolean, toText } from "../values/conversion.ts";
import { defineCallables, getOwnEntry } from "../values/signature.ts";
import { throwTemplateError } from "../values/types.ts";

const OPERATOR_ALIASES: Record<string, ComparisonOperator> = {
  ...{ "==": "==", "=": "==", eq: "==", "!=": "!=", "<>": "!=", ne: "!=" },
  ...{ "<": "<", lt: "<", "<=": "<=", le: "<=", ">": ">", gt: ">", ">=": ">=", ge: ">=" },
};

const SEMANTIC = /^(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)(?:-([\da-z.-]+))?(?:\+[\da-z.-]+)?$/i;
const PEP_440 =
  /^v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?(\d*))?(?:-(\d+)|[-_.]?(?:post|rev|r)[-_.]?(\d*))?(?:[-_.]?dev[-_.]?(\d*))?(?:\+([a-z\d._-]+))?$/;

const isDigits = (part: string): boolean => /^\d+$/.test(part);

function matchVersion(pattern: RegExp, text: string): (string | undefined)[] {
  return pattern.exec(text)?.slice(1) ?? throwTemplateError(`"${text}" is not a version of that type`);
}

function parseSemanticVersion(text: string): unknown[] {
  const [major, minor, patch, prerelease] = matchVersion(SEMANTIC, text);
  const labels = prerelease?.split(".").map((part) => (isDigits(part) ? [0, Number(part)] : [1, part]));
  return [Number(major), Number(minor), Number(patch), labels ? 0 : 1, labels ?? []];
}

/** Each scheme turns a version into a list that sorts as the version does. */
const SCHEMES: Record<string, (text: string) => unknown[]> = {
  loose: (text) =>
    (text.match(/\d+|[a-z]+|[^\da-z.]+/g) ?? []).map((part) => (isDigits(part) ? Number(part) : part)),
  strict: (text) => {
    const [major, minor, patch = 0, stage = "z", number = 0] = matchVersion(
      /^(\d+)\.(\d+)(?:\.(\d+))?(?:([ab])(\d+))?$/,
      text,
    );
    return [Number(major), Number(minor), Number(patch), stage, Number(number)];
  },
  semver: parseSemanticVersion,
  semantic: parseSemanticVersion,
  pep440: (text) => {
    const [epoch = 0, release = "", stage, number = 0, bare, named, dev, local] = matchVersion(
      PEP_440,
      text.trim().toLowerCase(),
    );
    const post = bare ?? named;
    const rank = stage
      ? ({ a: 1, b: 2 }[stage.charAt(0)] ?? 3)
      : post === undefined && dev !== undefined
        ? 0
        : 4;
    const numbers = release
      .replace(/(\.0+)+$/, "")
      .split(".")
      .map(Number);
    const labels =
      local?.split(/[._-]/).map((part) => (isDigits(part) ? [1, Number(part)] : [0, part])) ?? [];
    return [
      Number(epoch),
      numbers,
      rank,
      Number(number),
      Number(post ?? -1),
      Number(dev ?? Infinity),
      labels,
    ];
  },
};

export const versionTests = defineCallables({
  "version version_compare(version, operator, strict, version_type)": (
    value,
    other,
    sign = "eq",
    strict = null,
    type = null,
  ) => {
    if (strict !== null && type !== null)
      throwTemplateError("version takes strict or version_type, but not both");
    if (!toBoolean(value) || !toBoolean(other)) throwTemplateError("a version cannot be empty");
    const name = toText(type ?? (toBoolean(strict) ? "strict" : "loose"));
    const read =
      getOwnEntry(SCHEMES, name) ??
      throwTemplateError(`version_type must be one of ${Object.keys(SCHEMES).join(", ")}`);
    const operator =
      getOwnEntry(OPERATOR_ALIASES, toText(sign)) ??
      throwTemplateError(`version has no operator "${toText(sign)}"`);
    return operators[operator](compareValues(read(toText(value)), read(toText(other))), 0);
  },
});
