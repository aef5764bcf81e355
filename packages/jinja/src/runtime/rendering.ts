import { getErrorMessage, HostwaveError } from "#core/errors";
import type { Extensions, FileOptions } from "../environment/context.ts";
import type { TemplateEnvironment } from "../environment/environment.ts";
import { readText } from "../environment/file-search.ts";
import { Pending } from "../environment/pending.ts";
import { isTemplate, Scope } from "../environment/scope.ts";
import { checkLimits, LimitReached } from "../limits/limits.ts";
import {
  getCurrentExpression,
  runMonitored,
  runWithTimeLimit,
  setCurrentExpression,
} from "../limits/monitor.ts";
import type { Syntax } from "../syntax/options.ts";
import { type Dialect, type ParsedTemplate, parseSource } from "../syntax/parse.ts";
import { TemplateSyntaxError } from "../syntax/tokens.ts";
import { type Dict, toData } from "../values/conversion.ts";
import { MIN_EMBEDDED_LENGTH, maskValue } from "../values/mask.ts";
import { omit, Undefined } from "../values/types.ts";
import { executeTemplate } from "./execute.ts";
import type { Runtime, Source } from "./frame.ts";
import { buildTemplateVariables, findIncluded, getIncludePath } from "./template-file.ts";
import { listVariableNames, VariableResolver } from "./variable-resolver.ts";

/**
 * Calls `use` with a new renderer, under the time and memory limits. Converts any failure to a `HostwaveError`
 * whose message has the file and line, and no secrets. `Pending` is rethrown unchanged.
 */
export function withRenderer<Result>(
  scope: Scope,
  extensions: Extensions,
  use: (renderer: Renderer) => Result,
): Result {
  return runMonitored(() => {
    const current = new Renderer(scope, extensions);
    try {
      return use(current);
    } catch (error) {
      if (error instanceof Pending || error instanceof LimitReached) throw error;
      const { code, message } = classifyError(error);
      const location = current.location ? `${current.location.path}:${current.location.line}: ` : "";
      throw new HostwaveError(code, maskValue(location + message, scope.decryptedSecrets));
    }
  });
}

function classifyError(error: unknown): { code: string; message: string } {
  if (error instanceof HostwaveError) {
    const { code, message } = error;
    return code === "template_limit"
      ? { code: "template_error", message: `${message}, in "${getCurrentExpression()}"` }
      : error;
  }
  if (!(error instanceof RangeError && error.message.includes("call stack"))) {
    return { code: "template_error", message: getErrorMessage(error) };
  }
  return {
    code: "template_loop",
    message: "a variable, a macro or a template is defined in terms of itself",
  };
}

/** The state of one render call, which is shared by all the templates that it evaluates. */
export class Renderer {
  readonly resolver: VariableResolver;
  readonly extensions: Extensions;
  /** The most recently executed line of a template file. */
  location: { path: string; line: number } | undefined;

  constructor(scope: Scope, extensions: Extensions) {
    this.extensions = extensions;
    this.resolver = new VariableResolver(scope, (template, inner) => this.run(template, "inline", inner));
  }

  /**
   * Renders `text`. A template that consists of one expression keeps its type, and any other returns a
   * string.
   */
  run(text: string, dialect: Dialect, scope: Scope, options?: FileOptions): unknown {
    const { location } = this;
    const runtime = new TemplateRuntime(this, scope, this.resolver.decryptedSecrets.has(text));
    const source = { template: this.parse(text, dialect, options, options?.path), path: options?.path };
    const value = runWithTimeLimit(text, () => executeTemplate(source, runtime));
    this.location = location;
    if (typeof value !== "string" || dialect === "expression") return value;
    // Ansible restores the trailing newlines that Jinja strips.
    const missing = countTrailingNewlines(text) - countTrailingNewlines(value);
    return missing > 0 ? value + (options?.newlineSequence ?? "\n").repeat(missing) : value;
  }

  runFile(text: string, scope: Scope, options: FileOptions): unknown {
    const starts = [options.blockStartString, options.variableStartString, options.commentStartString];
    // As in Ansible, a file with no tag keeps even its line ends.
    if (!isTemplate(text) && !starts.some((start) => start && text.includes(start))) return text;
    const variables = buildTemplateVariables(options, scope, this.resolver.environment?.settings);
    return this.run(text, "file", scope.with(...variables), options);
  }

  parse(text: string, dialect: Dialect, syntax?: Partial<Syntax>, path?: string): ParsedTemplate {
    try {
      const template = parseSource(text, dialect, syntax);
      this.resolver.copiesLists ||= template.mutates;
      return template;
    } catch (error) {
      if (path && error instanceof TemplateSyntaxError) this.location = { path, line: error.line };
      throw error;
    }
  }

  createRuntime(scope: Scope): Runtime {
    return new TemplateRuntime(this, scope, false);
  }
}

/** Returns the text by which a value is recognized as a secret. A short number, such as a length, has none. */
function getTraceableText(value: unknown): string | undefined {
  if (typeof value === "string") return value;
  return typeof value === "number" && String(value).length >= MIN_EMBEDDED_LENGTH ? String(value) : undefined;
}

function countTrailingNewlines(text: string): number {
  let count = 0;
  while (text[text.length - 1 - count] === "\n") count++;
  return count;
}

/** The `Runtime` of one template. It caches each variable, so that mutations of a list or a dict persist. */
class TemplateRuntime implements Runtime {
  readonly environment: TemplateEnvironment | undefined;
  readonly extensions: Extensions;
  readonly #renderer: Renderer;
  readonly #resolver: VariableResolver;
  readonly #scope: Scope;
  /** Whether the template's own text came out of a vault. */
  readonly #isSecret: boolean;
  readonly #variableCache = new Map<string, unknown>();

  constructor(renderer: Renderer, scope: Scope, isSecret: boolean) {
    this.extensions = renderer.extensions;
    this.#renderer = renderer;
    this.#resolver = renderer.resolver;
    this.#scope = scope;
    this.#isSecret = isSecret;
    this.environment = scope.environment ?? renderer.resolver.environment;
  }

  findVariable(name: string): unknown {
    if (!this.#variableCache.has(name))
      this.#variableCache.set(name, this.#resolver.getVariable(name, this.#scope));
    return this.#variableCache.get(name);
  }

  getVariable(name: string): unknown {
    const value = this.trackRead(this.findVariable(name));
    return value === undefined ? new Undefined(`'${name}' is undefined`) : value;
  }

  getVariableNames(): string[] {
    return listVariableNames(this.#scope);
  }

  getVariablesAsData(): Dict {
    // Removing `external` keeps unused variables from running programs, and a lookup from calling itself.
    const environment = this.environment && { ...this.environment, external: undefined };
    const scope = new Scope(this.#scope.layers, new Set(), environment);
    const entries = this.getVariableNames().flatMap((name) => {
      try {
        const value =
          name === "hostvars"
            ? omit
            : toData(new Renderer(scope, this.extensions).resolver.getVariable(name, scope));
        return value === omit ? [] : [[name, value]];
      } catch (error) {
        if (error instanceof HostwaveError || error instanceof RangeError) return [];
        throw error;
      }
    });
    return Object.fromEntries(entries);
  }

  resolve(data: unknown): unknown {
    return this.#resolver.resolve(data, this.#scope, false);
  }

  renderEmbedded(template: string): unknown {
    return this.#resolver.resolve(template, this.#scope, true);
  }

  renderFile(text: string, options: FileOptions, variables: Dict): unknown {
    return this.#renderer.runFile(
      text,
      this.#scope.with({ variables, templated: false, replaces: true }),
      options,
    );
  }

  load(names: string[], from: Source): Source | undefined {
    const searchPath = from.searchPath ?? getIncludePath(this, from.path);
    const path = findIncluded(this, names, searchPath);
    if (path === undefined) return undefined;
    return {
      template: this.#renderer.parse(readText(this, path), "file", from.template.syntax, path),
      path,
      searchPath,
    };
  }

  trackExpression(expression: string, compute: () => unknown): unknown {
    const [outer, secretsBefore] = [getCurrentExpression(), this.#resolver.secretReadCount];
    if (!this.#isSecret) setCurrentExpression(expression);
    checkLimits();
    const value = compute();
    if (outer) setCurrentExpression(outer);
    // `password | b64encode` is as secret as the password.
    if (this.#resolver.secretReadCount > secretsBefore) {
      for (const text of [value].flat().map(getTraceableText)) {
        if (text !== undefined) this.#resolver.decryptedSecrets.add(text);
      }
    }
    return value;
  }

  trackRead(value: unknown): unknown {
    const { decryptedSecrets } = this.#resolver;
    const text = decryptedSecrets.size > 0 ? getTraceableText(value) : undefined;
    if (text !== undefined && decryptedSecrets.has(text)) this.#resolver.secretReadCount++;
    return value;
  }

  markSecret(text: string): string {
    this.#resolver.decryptedSecrets.add(text);
    this.trackRead(text);
    return text;
  }

  isVaulted(text: string): boolean {
    return this.#resolver.inlineVaultTexts.has(text);
  }

  setLocation(path: string, line: number): void {
    this.#renderer.location = { path, line };
  }
}
