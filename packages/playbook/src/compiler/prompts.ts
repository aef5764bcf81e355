// `vars_prompt` prompts at submit, because no terminal may be attached while the playbook runs.

import { evaluateExpression, renderValue } from "#ansible/templating/render";
import { UsageError } from "#core/errors";
import type { Prompt } from "#core/model/run";
import { type Scope, toUnsafeText } from "#jinja/environment/scope";
import { toText } from "#jinja/values/conversion";
import { Secret, type Variables } from "#jinja/values/variables";
import { createDataLayer } from "../evaluation/precedence.ts";
import type { PlaybookLoader } from "./loader.ts";
import type { FieldReader } from "./syntax/field-reader.ts";
import { rejectUnreadKeys } from "./syntax/keywords.ts";

export async function readPrompts(
  play: FieldReader,
  scope: Scope,
  loader: PlaybookLoader,
): Promise<Variables> {
  const { onPrompt, syntaxOnly } = loader.options;
  const variables: Record<string, unknown> = {};
  for (const fields of play.readList("vars_prompt", "prompt")) {
    const name = fields.readVariableName("name") ?? fields.reportError(undefined, "a prompt needs a name");
    const renderField = (key: string): string | undefined => {
      const value = fields.tryRead(key, () => renderValue(fields.readRaw(key), scope));
      return value == null ? undefined : toText(value);
    };
    const promptOptions = {
      prompt: renderField("prompt"),
      private: fields.readLiteralBoolean("private") ?? true,
      confirm: fields.readLiteralBoolean("confirm") ?? false,
      default: renderField("default"),
    };
    const hashOptions = {
      scheme: renderField("encrypt"),
      salt: renderField("salt") ?? null,
      size: fields.readNumber("salt_size") ?? null,
    };
    const isUnsafe = fields.readLiteralBoolean("unsafe");
    rejectUnreadKeys(fields, "a prompt");
    if (name === undefined || Object.hasOwn(loader.inputs.inventory.extraVars, name) || syntaxOnly) continue;

    const prompt: Prompt = { ...promptOptions, name, prompt: promptOptions.prompt ?? `input for ${name}` };
    const input = await onPrompt?.(prompt);
    const answer = input || (prompt.default ?? input);
    if (answer === undefined)
      throw new UsageError(
        `The playbook asks for ${name} in vars_prompt, but no interactive input is available. Pass it with -e.`,
      );
    const hashAnswer = (): string =>
      toText(
        evaluateExpression(
          "answer | password_hash(scheme, salt, size)",
          scope.with(createDataLayer({ answer, ...hashOptions })),
        ),
      );
    const value = hashOptions.scheme ? hashAnswer() : answer;
    // Private input is treated as a secret: it is masked, and only stored encrypted.
    variables[name] =
      prompt.private && input
        ? new Secret(() => value, "")
        : isUnsafe || hashOptions.scheme
          ? toUnsafeText(value)
          : value;
  }
  return variables;
}
