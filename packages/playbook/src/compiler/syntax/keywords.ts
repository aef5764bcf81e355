import { isMapping } from "#ansible/yaml/values";
import { quoteForMessage } from "#core/files/file-error";
import { isTemplate } from "#jinja/environment/scope";
import type { Variables } from "#jinja/values/variables";
import type { Keywords } from "../../plan/playbook-plan.ts";
import type { FieldReader } from "./field-reader.ts";

/** Keywords that Ansible has removed, with their replacements. */
const REMOVED_KEYWORDS: Record<string, string> = {
  always_run: "check_mode: false",
  static: "import_tasks or include_tasks",
  su: "become",
  su_user: "become_user",
  sudo: "become",
  sudo_user: "become_user",
};

/** Reads the keywords that plays, roles, blocks and tasks all accept. Absent keywords are omitted. */
export function readPlayKeywords(fields: FieldReader): Keywords {
  if ((fields.readString("debugger") ?? "never") !== "never") {
    fields.reportError(
      "debugger",
      '"debugger" is not supported, because a run may have no attached terminal',
    );
  }
  return omitEmptyKeywords({
    tags: fields.readStrings("tags").flatMap((tag) => (isTemplate(tag) ? tag : tag.split(/\s*,\s*/))),
    environment: readMappings(fields, "environment"),
    moduleDefaults: readMappings(fields, "module_defaults").filter(isMapping) as Variables[],
    remoteUser: fields.readString("remote_user"),
    port: fields.readNumber("port"),
    connection: fields.readString("connection"),
    become: fields.readBoolean("become"),
    becomeUser: fields.readString("become_user"),
    becomeMethod: fields.readString("become_method"),
    becomeExe: fields.readString("become_exe"),
    becomeFlags: fields.readString("become_flags"),
    checkMode: fields.readBoolean("check_mode"),
    diff: fields.readBoolean("diff"),
    noLog: fields.readBoolean("no_log"),
    ignoreErrors: fields.readBoolean("ignore_errors"),
    ignoreUnreachable: fields.readBoolean("ignore_unreachable"),
    anyErrorsFatal: fields.readBoolean("any_errors_fatal"),
    runOnce: fields.readBoolean("run_once"),
    timeout: fields.readTimeLimit("timeout"),
    throttle: fields.readNumber("throttle"),
  });
}

/** Like `readPlayKeywords`, plus the keywords that only roles, blocks and tasks accept. */
export function readTaskKeywords(fields: FieldReader): Keywords {
  return omitEmptyKeywords({
    ...readPlayKeywords(fields),
    vars: fields.readVariables("vars"),
    when: fields.readConditions("when"),
    delegateTo: fields.readString("delegate_to"),
    delegateFacts: fields.readBoolean("delegate_facts"),
    notify: fields.readStrings("notify"),
  });
}

/** Reports every unread key as an unknown keyword of `ownerName`. */
export function rejectUnreadKeys(fields: FieldReader, ownerName: string): void {
  for (const key of fields.getUnreadKeys()) rejectKey(fields, key, ownerName);
}

export function rejectKey(fields: FieldReader, key: string, ownerName: string): void {
  const advice = Object.hasOwn(REMOVED_KEYWORDS, key)
    ? ` Ansible has removed it: use ${REMOVED_KEYWORDS[key]}.`
    : "";
  fields.reportError(key, `${quoteForMessage(key)} is not a keyword of ${ownerName}.${advice}`);
}

function omitEmptyKeywords(keywords: Keywords): Keywords {
  const isEmpty = (value: unknown): boolean =>
    typeof value === "object" && Object.keys(value ?? {}).length === 0;
  return Object.fromEntries(
    Object.entries(keywords).filter(([, value]) => value !== undefined && !isEmpty(value)),
  );
}

function readMappings(fields: FieldReader, key: "environment" | "module_defaults"): unknown[] {
  const layers = [fields.readValue(key) ?? []].flat();
  const mayBeTemplate = key === "environment";
  if (layers.every((it) => isMapping(it) || (mayBeTemplate && typeof it === "string" && isTemplate(it))))
    return layers;
  return (
    fields.reportError(
      key,
      `${key} must be a mapping${mayBeTemplate ? ", or a template that gives one" : ""}`,
    ) ?? []
  );
}
