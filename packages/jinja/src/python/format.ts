// Python's two ways to format text: `"%05d" % n` and `"{:>8}".format(s)`.
import {
  isFloat,
  isMapping,
  isNumeric,
  repr,
  requireInteger,
  requireNumber,
  toDict,
  toText,
} from "../values/conversion.ts";
import { formatFixed, toBigInt } from "../values/numbers.ts";
import { type Arguments, checkLength, formatFloat, Tuple, throwTemplateError } from "../values/types.ts";
import { DateTime } from "./datetime.ts";

type Spec = Partial<
  Record<
    "fill" | "align" | "sign" | "alternate" | "zero" | "width" | "grouping" | "precision" | "type",
    string
  >
>;

const RADIXES: Record<string, number> = { d: 10, i: 10, u: 10, n: 10, x: 16, o: 8, b: 2 };

function formatScientific(size: number, precision: number): string {
  return size.toExponential(precision).replace(/(?<=e.)\d$/, "0$&");
}

function formatGeneral(size: number, precision: number): string {
  const digits = Math.max(precision, 1);
  const exponent = Number(formatScientific(size, digits - 1).split("e")[1]);
  const text =
    exponent < -4 || exponent >= digits
      ? formatScientific(size, digits - 1)
      : formatFixed(size, digits - 1 - exponent);
  return text.includes(".") ? text.replace(/\.?0*(?=e|$)/, "") : text;
}

/** The digits of a number, without its sign. */
function formatDigits(value: unknown, type: string, precision: string | undefined): string {
  const radix = RADIXES[type];
  if (radix)
    return toBigInt(value)
      .toString(radix)
      .replace("-", "")
      .padStart(Number(precision ?? 0), "0");
  const [size, decimalCount] = [Math.abs(requireNumber(value)), Number(precision ?? 6)];
  if (!Number.isFinite(size) || (type === "" && precision === undefined)) return formatFloat(size);
  if (type === "f") return formatFixed(size, decimalCount);
  if (type === "%") return `${formatFixed(size * 100, decimalCount)}%`;
  if (type === "e") return formatScientific(size, decimalCount);
  if (type === "g") return formatGeneral(size, decimalCount);
  return type === ""
    ? formatGeneral(size, decimalCount).replace(/^\d+$/, "$&.0")
    : throwTemplateError(`there is no format type "${type}"`);
}

function padField(
  prefix: string,
  body: string,
  { fill, align, zero, width }: Spec,
  defaultAlign: string,
): string {
  const remainingWidth = checkLength(Number(width ?? 0) - [...(prefix + body)].length);
  const filler = fill ?? (zero ? "0" : " ");
  const side = align ?? (zero && defaultAlign === ">" ? "=" : defaultAlign);
  if (side === "=") return prefix + filler.repeat(remainingWidth) + body;
  const before = { "<": 0, "^": Math.floor(remainingWidth / 2) }[side] ?? remainingWidth;
  return filler.repeat(before) + prefix + body + filler.repeat(remainingWidth - before);
}

function formatNumber(value: unknown, spec: Spec): string {
  const { type = isFloat(value) ? "" : "d", grouping } = spec;
  const kind = type.toLowerCase();
  let digits = formatDigits(value, kind, spec.precision);
  if (grouping) {
    const groups = "xob".includes(kind) && kind ? /\B(?=(\w{4})+$)/g : /\B(?=(\d{3})+$)/g;
    digits = digits.replace(/^\w+/, (fullMatch) => fullMatch.replace(groups, grouping));
  }
  const sign = requireNumber(value) < 0 ? "-" : (spec.sign ?? "").replace("-", "");
  const text = padField(sign + (spec.alternate && /^[xob]$/.test(kind) ? `0${kind}` : ""), digits, spec, ">");
  return kind === type ? text : text.toUpperCase();
}

function formatText(text: string, spec: Spec): string {
  return padField("", spec.precision ? [...text].slice(0, Number(spec.precision)).join("") : text, spec, "<");
}

const toCharacter = (value: unknown): string =>
  typeof value === "string" ? value : String.fromCodePoint(requireInteger(value));

export function formatPercentStyle(template: string, values: unknown): string {
  const queue = values instanceof Tuple ? [...values] : [values];
  const next = (): unknown =>
    queue.length > 0 ? queue.shift() : throwTemplateError("the format has more fields than values");
  const field = /%(?:\(([^)]*)\))?([-+ 0#]*)(\d+|\*)?(?:\.(\d*|\*))?[hlL]?(.?)/gs;
  const text = template.replace(field, (_, key, flags: string, rawWidth, rawPrecision, type: string) => {
    if (type === "%") return "%";
    const width = rawWidth === "*" ? toText(next()) : rawWidth;
    const precision = rawPrecision === "*" ? toText(next()) : rawPrecision?.padStart(1, "0");
    const value = key === undefined ? next() : toDict(values).get(key);
    if (value === undefined) throwTemplateError(`the format has no value for ${key}`);
    const left = flags.includes("-");
    const writer = { s: toText, r: repr, a: repr, c: toCharacter }[type];
    if (writer) return formatText(writer(value), { width, precision, align: left ? "<" : ">" });
    if (!/^[diuxXoeEfFgG]$/.test(type))
      throwTemplateError(`the format has no field %${type}; write %% for a percent sign`);
    const [sign, zero, alternate] = [/\+| (?!.*\+)/, /0/, /#/].map((flag) => flag.exec(flags)?.[0]);
    return formatNumber(value, {
      width,
      precision,
      type,
      sign,
      alternate,
      ...(left ? { align: "<" } : { zero }),
    });
  });
  const isContainer = isMapping(values) || (Array.isArray(values) && !(values instanceof Tuple));
  return queue.length === 0 || isContainer
    ? text
    : throwTemplateError("the format has fewer fields than values");
}

const BRACE_SPEC =
  /^(?:(?<fill>.)?(?<align>[<>^=]))?(?<sign>[-+ ])?(?<alternate>#)?(?<zero>0)?(?<width>\d+)?(?<grouping>[,_])?(?:\.(?<precision>\d+))?(?<type>.)?$/su;

function formatValue(value: unknown, specText: string): string {
  if (specText === "") return toText(value);
  if (value instanceof DateTime) return value.format(specText);
  const spec: Spec = BRACE_SPEC.exec(specText)?.groups ?? throwTemplateError(`"${specText}" is not a format`);
  if (spec.type === "c") return formatText(toCharacter(value), spec);
  if (isNumeric(value) && !(isFloat(value) && /[dxXob]/.test(spec.type ?? "")))
    return formatNumber(value, spec);
  const fits = typeof value === "string" && (spec.type ?? "s") === "s";
  return fits
    ? formatText(value, spec)
    : throwTemplateError(`the format "${specText}" does not fit its value`);
}

/** Python's `str.format`. `getMember` resolves the `.name` and `[key]` parts of a field. */
export function formatBraceStyle(
  template: string,
  { positional, named }: Arguments,
  getMember: (value: unknown, key: unknown) => unknown,
): string {
  let next = 0;
  const field = /\{\{|\}\}|\{([^{}!:.[]*)([^{}!:]*)(?:!([rsa]))?(?::((?:[^{}]|\{[^{}]*\})*))?\}|[{}]/g;
  const fill = (text: string): string =>
    text.replace(field, (fullMatch, key: string | undefined, path: string, conversion, spec = "") => {
      if (key === undefined)
        return fullMatch[1] ?? throwTemplateError(`the format has a single ${fullMatch}`);
      let value = /^\d*$/.test(key) ? positional[key ? Number(key) : next++] : toDict(named).get(key);
      if (value === undefined) throwTemplateError(`format has no value for ${fullMatch}`);
      for (const part of path.match(/[^.[\]]+/g) ?? [])
        value = getMember(value, /^\d+$/.test(part) ? Number(part) : part);
      if (conversion) value = conversion === "s" ? toText(value) : repr(value);
      return formatValue(value, fill(spec));
    });
  return fill(template);
}
