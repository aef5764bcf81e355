import { dirname } from "node:path";
import { FileError, InputError, quoteForMessage, type Warn } from "#core/files/file-error";
import { type Environment, expandPath } from "#core/files/paths";
import { stripQuotes } from "#core/text/shell";
import { compilePythonRegex } from "#jinja/python/regex";
import { parseBoolean } from "#jinja/values/conversion";
import { type ConfigEntry, findConfigFile, readConfigFile } from "./config-file.ts";

/**
 * Parses a setting. `resolvePath` resolves a path relative to the file or directory that defined the setting.
 */
type SettingParser<T> = (input: string, resolvePath: (relativePath: string) => string) => T;

const HASH_IN_VALUE = 'A "#" after a value is part of it, as in Ansible. Start a comment there with ";".';

function rejectValue(description: string, input: string): never {
  throw new InputError(
    `must be ${description}, not ${quoteForMessage(input)}.${/\s#/.test(input) ? ` ${HASH_IN_VALUE}` : ""}`,
  );
}

const parseText: SettingParser<string> = (value) => value;
const parsePath: SettingParser<string> = (value, resolvePath) => resolvePath(value);
const parseList = (value: string): string[] =>
  value
    .split(",")
    .map((item) => stripQuotes(item.trim()))
    .filter(Boolean);
const parsePathList: SettingParser<string[]> = (value, resolvePath) => parseList(value).map(resolvePath);
const parseSearchPath: SettingParser<string[]> = (value, resolvePath) =>
  value.split(":").filter(Boolean).map(resolvePath);
const parseRegExpList: SettingParser<RegExp[]> = (value) => {
  try {
    return parseList(value).map((source) => compilePythonRegex(source));
  } catch {
    return rejectValue("regular expressions", value);
  }
};
const parseCount: SettingParser<number> = (value) =>
  /^0*[1-9]\d*$/.test(value) ? Number(value) : rejectValue("a positive integer", value);
const parseSeconds: SettingParser<number> = (value) =>
  /^\d*\.?\d+$/.test(value) ? Number(value) : rejectValue("a number of seconds", value);
const parseFlag: SettingParser<boolean> = (value) =>
  parseBoolean(value) ?? rejectValue("true or false", value);

function createChoiceParser<const T extends string>(...choices: T[]): SettingParser<T> {
  return (value) => choices.find((choice) => choice === value) ?? rejectValue(choices.join(" or "), value);
}

/**
 * Each setting's parser, then its environment variables and `section.key` names, highest precedence first.
 */
const SETTINGS = {
  inventory: [parsePathList, "ANSIBLE_INVENTORY", "defaults.inventory"],
  forks: [parseCount, "ANSIBLE_FORKS", "defaults.forks"],
  remoteUser: [parseText, "ANSIBLE_REMOTE_USER", "defaults.remote_user"],
  remotePort: [parseCount, "ANSIBLE_REMOTE_PORT", "defaults.remote_port"],
  privateKeyFile: [parsePath, "ANSIBLE_PRIVATE_KEY_FILE", "defaults.private_key_file"],
  timeout: [
    parseSeconds,
    "ANSIBLE_SSH_TIMEOUT",
    "ANSIBLE_TIMEOUT",
    "ssh_connection.timeout",
    "defaults.timeout",
  ],
  hostKeyChecking: [
    parseFlag,
    "ANSIBLE_SSH_HOST_KEY_CHECKING",
    "ANSIBLE_HOST_KEY_CHECKING",
    "ssh_connection.host_key_checking",
    "defaults.host_key_checking",
  ],
  transport: [parseText, "ANSIBLE_TRANSPORT", "defaults.transport"],
  executable: [parseText, "ANSIBLE_EXECUTABLE", "defaults.executable"],
  library: [parseSearchPath, "ANSIBLE_LIBRARY", "defaults.library"],
  home: [parsePath, "ANSIBLE_HOME", "defaults.home"],
  moduleUtils: [parseSearchPath, "ANSIBLE_MODULE_UTILS", "defaults.module_utils"],
  collectionsPath: [
    parseSearchPath,
    "ANSIBLE_COLLECTIONS_PATH",
    "ANSIBLE_COLLECTIONS_PATHS",
    "defaults.collections_path",
    "defaults.collections_paths",
  ],
  collectionsScanSysPath: [
    parseFlag,
    "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH",
    "defaults.collections_scan_sys_path",
  ],
  interpreterPython: [parseText, "ANSIBLE_PYTHON_INTERPRETER", "defaults.interpreter_python"],
  moduleName: [parseText, "defaults.module_name"],
  moduleArgs: [parseText, "ANSIBLE_MODULE_ARGS", "defaults.module_args"],
  pollInterval: [parseSeconds, "ANSIBLE_POLL_INTERVAL", "defaults.poll_interval"],
  gathering: [createChoiceParser("implicit", "explicit", "smart"), "ANSIBLE_GATHERING", "defaults.gathering"],
  askPass: [parseFlag, "ANSIBLE_ASK_PASS", "defaults.ask_pass"],
  connectionPasswordFile: [
    parsePath,
    "ANSIBLE_CONNECTION_PASSWORD_FILE",
    "defaults.connection_password_file",
  ],
  become: [parseFlag, "ANSIBLE_BECOME", "privilege_escalation.become"],
  becomeUser: [parseText, "ANSIBLE_BECOME_USER", "privilege_escalation.become_user"],
  becomeMethod: [parseText, "ANSIBLE_BECOME_METHOD", "privilege_escalation.become_method"],
  becomeAskPass: [parseFlag, "ANSIBLE_BECOME_ASK_PASS", "privilege_escalation.become_ask_pass"],
  becomePasswordFile: [parsePath, "ANSIBLE_BECOME_PASSWORD_FILE", "defaults.become_password_file"],
  becomeExe: [parseText, "ANSIBLE_BECOME_EXE", "privilege_escalation.become_exe"],
  becomeFlags: [parseText, "ANSIBLE_BECOME_FLAGS", "privilege_escalation.become_flags"],
  sudoUser: [parseText, "ANSIBLE_SUDO_USER", "ANSIBLE_BECOME_USER", "sudo_become_plugin.user"],
  sudoExe: [parseText, "ANSIBLE_SUDO_EXE", "ANSIBLE_BECOME_EXE", "sudo_become_plugin.executable"],
  sudoFlags: [parseText, "ANSIBLE_SUDO_FLAGS", "ANSIBLE_BECOME_FLAGS", "sudo_become_plugin.flags"],
  suUser: [parseText, "ANSIBLE_SU_USER", "ANSIBLE_BECOME_USER", "su_become_plugin.user"],
  suExe: [parseText, "ANSIBLE_SU_EXE", "ANSIBLE_BECOME_EXE", "su_become_plugin.executable"],
  suFlags: [parseText, "ANSIBLE_SU_FLAGS", "ANSIBLE_BECOME_FLAGS", "su_become_plugin.flags"],
  doasUser: [parseText, "ANSIBLE_DOAS_USER", "ANSIBLE_BECOME_USER", "doas_become_plugin.user"],
  doasExe: [parseText, "ANSIBLE_DOAS_EXE", "ANSIBLE_BECOME_EXE", "doas_become_plugin.executable"],
  doasFlags: [parseText, "ANSIBLE_DOAS_FLAGS", "ANSIBLE_BECOME_FLAGS", "doas_become_plugin.flags"],
  remoteTmp: [parseText, "ANSIBLE_REMOTE_TMP", "ANSIBLE_REMOTE_TEMP", "defaults.remote_tmp"],
  asyncDir: [parseText, "ANSIBLE_ASYNC_DIR", "defaults.async_dir"],
  sshArgs: [parseText, "ANSIBLE_SSH_ARGS", "ssh_connection.ssh_args"],
  sshCommonArgs: [parseText, "ANSIBLE_SSH_COMMON_ARGS", "ssh_connection.ssh_common_args"],
  sshExtraArgs: [parseText, "ANSIBLE_SSH_EXTRA_ARGS", "ssh_connection.ssh_extra_args"],
  sshExecutable: [parseText, "ANSIBLE_SSH_EXECUTABLE", "ssh_connection.ssh_executable"],
  vaultPasswordFile: [parsePath, "ANSIBLE_VAULT_PASSWORD_FILE", "defaults.vault_password_file"],
  vaultIdentityList: [parseList, "ANSIBLE_VAULT_IDENTITY_LIST", "defaults.vault_identity_list"],
  askVaultPass: [parseFlag, "ANSIBLE_ASK_VAULT_PASS", "defaults.ask_vault_pass"],
  playbookDir: [parsePath, "ANSIBLE_PLAYBOOK_DIR", "defaults.playbook_dir"],
  rolesPath: [parseSearchPath, "ANSIBLE_ROLES_PATH", "defaults.roles_path"],
  privateRoleVars: [parseFlag, "ANSIBLE_PRIVATE_ROLE_VARS", "defaults.private_role_vars"],
  strategy: [parseText, "ANSIBLE_STRATEGY", "defaults.strategy"],
  forceHandlers: [parseFlag, "ANSIBLE_FORCE_HANDLERS", "defaults.force_handlers"],
  errorOnMissingHandler: [parseFlag, "ANSIBLE_ERROR_ON_MISSING_HANDLER", "defaults.error_on_missing_handler"],
  anyErrorsFatal: [parseFlag, "ANSIBLE_ANY_ERRORS_FATAL", "defaults.any_errors_fatal"],
  injectFactsAsVars: [parseFlag, "ANSIBLE_INJECT_FACT_VARS", "defaults.inject_facts_as_vars"],
  taskTimeout: [parseSeconds, "ANSIBLE_TASK_TIMEOUT", "defaults.task_timeout"],
  noLog: [parseFlag, "ANSIBLE_NO_LOG", "defaults.no_log"],
  tagsRun: [parseList, "ANSIBLE_RUN_TAGS", "tags.run"],
  tagsSkip: [parseList, "ANSIBLE_SKIP_TAGS", "tags.skip"],
  hashBehaviour: [
    createChoiceParser("replace", "merge"),
    "ANSIBLE_HASH_BEHAVIOUR",
    "defaults.hash_behaviour",
  ],
  ansibleManaged: [parseText, "defaults.ansible_managed"],
  allowBrokenConditionals: [
    parseFlag,
    "ANSIBLE_ALLOW_BROKEN_CONDITIONALS",
    "defaults.allow_broken_conditionals",
  ],
  jinjaExtensions: [parseList, "ANSIBLE_JINJA2_EXTENSIONS", "defaults.jinja2_extensions"],
  filterPlugins: [parseSearchPath, "ANSIBLE_FILTER_PLUGINS", "defaults.filter_plugins"],
  testPlugins: [parseSearchPath, "ANSIBLE_TEST_PLUGINS", "defaults.test_plugins"],
  lookupPlugins: [parseSearchPath, "ANSIBLE_LOOKUP_PLUGINS", "defaults.lookup_plugins"],
  hostPatternMismatch: [
    createChoiceParser("warning", "error", "ignore"),
    "ANSIBLE_HOST_PATTERN_MISMATCH",
    "inventory.host_pattern_mismatch",
  ],
  ignoreExtensions: [
    parseList,
    "ANSIBLE_INVENTORY_IGNORE",
    "inventory.ignore_extensions",
    "defaults.inventory_ignore_extensions",
  ],
  ignorePatterns: [
    parseRegExpList,
    "ANSIBLE_INVENTORY_IGNORE_REGEX",
    "inventory.ignore_patterns",
    "defaults.inventory_ignore_patterns",
  ],
} as const satisfies Record<string, readonly [SettingParser<unknown>, ...string[]]>;

/** An unset setting is absent: Ansible's defaults are not filled in. Paths are absolute. */
export type AnsibleConfig = {
  readonly [Name in keyof typeof SETTINGS]?: ReturnType<(typeof SETTINGS)[Name][0]>;
} & { readonly file?: string };

/**
 * Unsupported settings that affect hosts, variables or the login. Each pattern matches the accepted values.
 */
const UNSUPPORTED: readonly (readonly [harmless: RegExp, ...places: string[]])[] = [
  [/^(never|ignore)$/, "ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS", "defaults.force_valid_group_names"],
  [/^(ansible\.builtin\.)?host_group_vars$/, "ANSIBLE_VARS_ENABLED", "defaults.vars_plugins_enabled"],
  [
    /^all_inventory\W+groups_inventory\W+all_plugins_inventory\W+all_plugins_play\W+groups_plugins_inventory\W+groups_plugins_play$/,
    "ANSIBLE_PRECEDENCE",
    "defaults.precedence",
  ],
  [/^\.yml\W+yaml\W+json$/, "ANSIBLE_YAML_FILENAME_EXT", "defaults.yaml_valid_extensions"],
  [/^$/, "ANSIBLE_PKCS11_PROVIDER"],
  [/^$/, "ANSIBLE_PRIVATE_KEY"],
];

export function loadAnsibleConfig({
  cwd = process.cwd(),
  env = process.env,
  onWarning = () => {},
}: {
  cwd?: string;
  env?: Environment;
  onWarning?: Warn;
} = {}): AnsibleConfig {
  const file = findConfigFile({ cwd, env }, onWarning);
  const entries = file ? readConfigFile(file) : new Map<string, ConfigEntry>();

  function readSetting<T>(read: SettingParser<T>, keys: readonly string[]): T | undefined {
    const key = keys.find((name) => env[name] !== undefined || entries.has(name));
    if (key === undefined) return undefined;
    const entry = entries.get(key);
    const value = entry ? stripQuotes(entry.value) : env[key];
    const base = entry && file ? dirname(file) : cwd;
    if (entry && /[ \t]#/.test(entry.value)) onWarning(`${file}:${entry.line}: ${HASH_IN_VALUE}`);
    try {
      return value
        ? read(value, (relative) => expandPath(relative.replace("{{CWD}}", cwd), base, env))
        : undefined;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      const message = `${key.replace(/.*\./, "")} ${error.message}`;
      throw new FileError(entry && file ? file : "the environment", entry?.line, message, "bad_config");
    }
  }

  for (const [supportedValue, ...keys] of UNSUPPORTED) {
    readSetting((value) => {
      if (!supportedValue.test(value))
        throw new InputError("is not supported. Unset it, or point ANSIBLE_CONFIG at a file without it.");
    }, keys);
  }
  const values = Object.entries(SETTINGS).map(([name, [read, ...keys]]) => [
    name,
    readSetting<unknown>(read, keys),
  ]);
  return Object.fromEntries([["file", file], ...values].filter(([, value]) => value !== undefined));
}
