import { throwBadArguments } from "#ansible/modules/arguments/parse";
import { renderValue } from "#ansible/templating/render";
import { stripBuiltinPrefix } from "#jinja/environment/plugin-name";
import type { Scope } from "#jinja/environment/scope";
import { parseNumberKeyword } from "../../evaluation/keywords.ts";
import { HOST_ORDERS, type HostOrder } from "../../plan/host-order.ts";
import type { Play } from "../../plan/playbook-plan.ts";
import type { FieldReader } from "./field-reader.ts";

/** Returns a reader for keywords that apply to the whole play, and so cannot use host variables. */
export function createSettingReader(
  fields: FieldReader,
  scope: Scope,
): <Value>(key: string, read: (value: unknown) => Value) => Value | undefined {
  return (key, read) => {
    const unrendered = fields.readRaw(key);
    return unrendered === undefined
      ? undefined
      : fields.tryRead(key, () => read(renderValue(unrendered, scope)));
  };
}

export function parseHostOrder(value: unknown): HostOrder {
  return (
    HOST_ORDERS.find((order) => order === value) ??
    throwBadArguments(`order must be one of ${HOST_ORDERS.join(", ")}`)
  );
}

export function parseHostPattern(value: unknown): string {
  const terms: unknown[] = [value].flat();
  if (terms.length > 0 && terms.every((term) => typeof term !== "object")) return terms.join(",");
  return throwBadArguments("hosts must be a pattern, or a list of patterns");
}

/** `host_pinned` is `free` with each host keeping its slot between steps, which hostwave always does. */
export function parseStrategy(value: unknown): Play["strategy"] {
  const name = stripBuiltinPrefix(String(value))
    .replace(/^mitogen_/, "")
    .replace("host_pinned", "free");
  return name === "linear" || name === "free"
    ? name
    : throwBadArguments("strategy must be linear, free or host_pinned");
}

export function parseMaxFailPercentage(value: unknown): number {
  const percentage = parseNumberKeyword(
    "max_fail_percentage",
    typeof value === "string" ? value.replace(/%$/, "") : value,
  );
  return percentage <= 100 ? percentage : throwBadArguments("max_fail_percentage cannot be over 100");
}

/** The sizes that `serial` asks for, as numbers and percentages. The last repeats, and 0 means all that are left. */
export function parseSerial(serial: unknown): (number | string)[] {
  return [serial ?? []].flat().map((size) => {
    const text = typeof size === "object" ? "" : String(size);
    if (/^-?\d+$/.test(text)) return Number(text) > 0 ? Number(text) : "100%";
    const percent = Number(/^(\d+(?:\.\d+)?)%$/.exec(text)?.[1]);
    if (percent > 0 && percent <= 100) return text;
    return throwBadArguments(
      'serial must be a number of hosts, a percentage up to 100 such as "25%", or a list of those',
    );
  });
}
