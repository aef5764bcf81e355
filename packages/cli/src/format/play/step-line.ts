// Formats one step's result as `ansible-playbook` does.

import type { StepResult } from "#core/model/run";
import { toText } from "#jinja/values/conversion";
import type { Colours } from "../../terminal/colours.ts";
import { sanitizeLine, toSafeJson } from "../../terminal/sanitize.ts";
import { getStateColour } from "../outcome.ts";

export interface StepStyle {
  colours: Colours;
  verbose?: number;
  oneLine?: boolean;
}

/** The modules whose result is printed even without -v. */
const MESSAGE_MODULES = new Set(["debug", "assert"]);

/** `name` is a host, or a folded list of them. */
export function formatStep(name: string, step: StepResult, { colours, verbose, oneLine }: StepStyle): string {
  const { state, result, error, ignored, retriesLeft, delegate } = step;
  const host = `[${sanitizeLine(delegate ? `${name} -> ${delegate}` : name)}]`;
  if (retriesLeft !== undefined) {
    return colours.dim(
      `FAILED - RETRYING: ${host}: ${sanitizeLine(step.step.name)} (${retriesLeft} retries left).`,
    );
  }
  const item = "item" in step ? `(item=${sanitizeLine(toText(step.item))})` : "";
  const { stdout_lines: _out, stderr_lines: _err, failed: _failed, diff: _diff, ...keys } = result ?? {};
  const colourize = getStateColour(step, colours);

  if (state === "ok" && step.step.module.startsWith("include_") && typeof keys.include === "string") {
    return colours.cyan(
      [`included: ${sanitizeLine(keys.include)} for ${sanitizeLine(name)}`, item]
        .filter(Boolean)
        .join(" => "),
    );
  }
  if (state === "ok" || state === "skipped") {
    const label = state === "skipped" ? "skipping" : result?.changed ? "changed" : "ok";
    const isMessage = state === "ok" && MESSAGE_MODULES.has(step.step.module) && !keys.censored;
    const { changed: _, ...messageFields } = keys;
    const detail = isMessage
      ? toSafeJson(messageFields, oneLine ? undefined : 4)
      : verbose && toSafeJson(keys);
    return colourize([`${label}: ${host}`, item, detail].filter(Boolean).join(" => "));
  }
  const marks = state === "unreachable" ? { unreachable: true } : {};
  const json = toSafeJson({ changed: false, ...keys, ...(error && { msg: error.message }), ...marks });
  const word = state === "timed_out" ? "FAILED" : state.toUpperCase();
  const head =
    item && state === "failed" ? `failed: ${host} ${item}` : `fatal: ${host}: ${word}!${item && ` ${item}`}`;
  return colourize(`${head} => ${json}`) + (ignored ? `\n${colours.cyan("...ignoring")}` : "");
}
