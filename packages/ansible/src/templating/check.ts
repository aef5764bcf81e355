// Static checks of templates, which render nothing.
import { isTemplate, isUnsafe } from "#jinja/environment/scope";
import { type Dialect, parseSource } from "#jinja/syntax/parse";
import { TemplateSyntaxError } from "#jinja/syntax/tokens";
import { isDict } from "#jinja/values/conversion";
import { collectReferences, type PluginName, type TemplateReferences } from "./references.ts";

export type { PluginName, TemplateReferences };

/** The strings, at any depth of `value`, that rendering would treat as templates. */
export function findTemplates(value: unknown): string[] {
  if (typeof value === "string") return isTemplate(value) ? [value] : [];
  if (Array.isArray(value)) return value.flatMap(findTemplates);
  return isDict(value) && !isUnsafe(value) ? Object.values(value).flatMap(findTemplates) : [];
}

/** A condition may also be written as a template. */
function resolveDialect(text: string, dialect: Dialect): Dialect {
  return dialect === "expression" && /^\s*(\{[{%#]|$)/.test(text) ? "inline" : dialect;
}

/** Returns the first syntax error in `text`, with its line. */
export function findSyntaxError(
  text: string,
  dialect: Dialect = "inline",
): { message: string; line: number } | undefined {
  try {
    if (dialect === "expression" || isTemplate(text)) parseSource(text, resolveDialect(text, dialect));
    return undefined;
  } catch (error) {
    if (error instanceof TemplateSyntaxError) return error;
    if (error instanceof RangeError) return { message: "the template is nested too deeply", line: 1 };
    throw error;
  }
}

/** Returns the messages of the syntax errors in `text`. `checkPlugins` checks that its filters exist. */
export function checkTemplate(text: string): string[] {
  const error = findSyntaxError(text);
  return error ? [error.message] : [];
}

/**
 * Returns what `text` references, which is nothing if it has a syntax error. `checkTemplate` reports that
 * error.
 */
export function findTemplateReferences(text: string, dialect: Dialect = "inline"): TemplateReferences {
  const hasNoReferences = (dialect !== "expression" && !isTemplate(text)) || findSyntaxError(text, dialect);
  return collectReferences(hasNoReferences ? [] : parseSource(text, resolveDialect(text, dialect)).body);
}
