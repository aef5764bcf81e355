import { UsageError } from "#core/errors";
import { alertReasons } from "#core/model/alert";
import { parseWindow } from "#core/time/maintenance-window";
import { parseTimestamp } from "#core/time/timestamp";
import type {
  InventoryOptions,
  LaunchOptions,
  LoginOptions,
  ModeOptions,
  RolloutOptions,
} from "../api/options.ts";
import { isAmount } from "./batches.ts";

const MIB = 2 ** 20;
const DAY = 86_400;

/** A description of the valid values, for error messages, and their predicate. */
export type Rule = [expected: string, holds: (value: never) => boolean];

const isText = (value: unknown): boolean => typeof value === "string" && value.trim() !== "";
const isRecord = (value: unknown): boolean =>
  typeof value === "object" && value !== null && !Array.isArray(value);
const allowOneOrMany = (isValid: (value: unknown) => boolean) => (value: unknown) =>
  [value].flat().every(isValid);

const TEXT_RULE: Rule = ["text that is not empty", isText];
const STRING_RULE: Rule = ["text", (value) => typeof value === "string"];
export const TEXT_LIST_RULE: Rule = ["text that is not empty, or a list of such", allowOneOrMany(isText)];
const TIMESTAMP_RULE: Rule = [
  'a time such as 02:00, "2027-01-31 02:00 Europe/Berlin", 2027-01-31T01:00:00Z or +2h',
  (value: unknown) =>
    Number.isFinite(
      typeof value === "string"
        ? parseTimestamp(value, Date.now())
        : value instanceof Date && value.getTime(),
    ),
];
const CALLBACK_RULE: Rule = ["a function", (value) => typeof value === "function"];
const LABEL_RULE: Rule = [
  "1 to 200 printable characters",
  (value) => isText(value) && /^\P{Cc}{1,200}$/u.test(value),
];
const createIntegerRule = (min: number, max: number): Rule => [
  `an integer from ${min} to ${max}`,
  (value) => Number.isInteger(value) && value >= min && value <= max,
];
const createDurationRule = (min: number, maxDays: number): Rule => [
  `a number of seconds from ${min} to ${maxDays * DAY}`,
  (value) => typeof value === "number" && value >= min && value <= maxDays * DAY,
];
const createChoiceRule = (...choices: unknown[]): Rule => [
  `one of ${choices.join(", ")}`,
  (value) => choices.includes(value),
];

const LIMIT_PER_VARIABLE_RULE: Rule = [
  "host variables, each with a positive integer",
  (value) =>
    isRecord(value) && Object.values(value).every((limit) => createIntegerRule(1, 1e9)[1](limit as never)),
];

const SHARED_RULES: Record<keyof (InventoryOptions & LoginOptions & RolloutOptions), Rule> = {
  inventory: TEXT_LIST_RULE,
  limit: STRING_RULE,
  extraVars: [
    "an object, or a list of objects and key=value texts",
    allowOneOrMany((value) => isRecord(value) || typeof value === "string"),
  ],
  vaultPasswordFile: TEXT_LIST_RULE,
  vaultPassword: STRING_RULE,
  onWarning: CALLBACK_RULE,

  user: TEXT_RULE,
  privateKey: TEXT_RULE,
  keyPassphrase: STRING_RULE,
  password: STRING_RULE,
  connection: TEXT_RULE,
  connectTimeout: createDurationRule(0.1, 1),
  sshConfig: TEXT_RULE,
  sshCommonArgs: STRING_RULE,
  sshExtraArgs: STRING_RULE,
  knownHosts: TEXT_RULE,
  hostKeyChecking: createChoiceRule("strict", "accept-new", "off"),
  freshLogin: createChoiceRule(true, false),
  become: createChoiceRule(true, false),
  becomeUser: TEXT_RULE,
  becomeMethod: TEXT_RULE,
  becomeExe: TEXT_RULE,
  becomeFlags: STRING_RULE,
  becomePassword: STRING_RULE,

  name: LABEL_RULE,
  pollInterval: [
    "0, or a number of seconds from 0.01 to 86400",
    (value) => value === 0 || createDurationRule(0.01, 1)[1](value),
  ],
  forks: createIntegerRule(1, 1e9),
  maxRunning: ["a positive integer, or a percentage up to 100%", (value) => isAmount(value, 1)],
  maxRunningPer: LIMIT_PER_VARIABLE_RULE,
  batchPer: LIMIT_PER_VARIABLE_RULE,
  batches: [
    "a list of positive integers and percentages up to 100%",
    (value: unknown) => Array.isArray(value) && value.length > 0 && value.every((size) => isAmount(size, 1)),
  ],
  batchPause: createDurationRule(0, 365),
  maxFail: ["an integer, or a percentage up to 100%", (value) => isAmount(value, 0)],
  lock: LABEL_RULE,
  connectRetries: createIntegerRule(0, 1000),
  grace: createDurationRule(0, 365),
  startWithin: createDurationRule(0.001, 3650),
  window: TEXT_LIST_RULE,
  at: TIMESTAMP_RULE,
  deadline: TIMESTAMP_RULE,
  waitOffline: createDurationRule(0, 365),
  maxOutput: createIntegerRule(1, 64 * MIB),
  outputBudget: createIntegerRule(1, 2 ** 40),
  keep: createDurationRule(0.001, 3650),
  idempotencyKey: LABEL_RULE,
  notify: [
    "an http or https URL with no user name in it",
    (value) => /^https?:\/\//.test(value) && URL.canParse(value) && !new URL(value).username,
  ],
  notifyOn: [
    `a list of any of ${alertReasons.join(", ")}`,
    (value: unknown) =>
      Array.isArray(value) && value.length > 0 && value.every((reason) => alertReasons.includes(reason)),
  ],
  by: LABEL_RULE,
  confirm: CALLBACK_RULE,
};

export const MODE_RULES: Record<keyof ModeOptions, Rule> = {
  check: createChoiceRule(true, false),
  diff: createChoiceRule(true, false),
};

const LAUNCH_RULES: Record<Exclude<keyof LaunchOptions, keyof typeof SHARED_RULES>, Rule> = {
  ...MODE_RULES,
  lookups: createChoiceRule(true, false),
  pattern: TEXT_RULE,
  module: TEXT_RULE,
  args: ["text or an object", (value) => typeof value === "string" || isRecord(value)],
  command: TEXT_RULE,
  modulePath: TEXT_LIST_RULE,
  timeLimit: createDurationRule(0.01, 365),
};

const FLAGS: Record<string, string> = { pollInterval: "-P", timeLimit: "-B", connectTimeout: "-T" };

/**
 * Validates `options` against the shared rules and `extraRules`. Unknown names throw, so that a misspelt limit is
 * not ignored.
 */
export function checkOptions(options: object, extraRules: Record<string, Rule>): void {
  const rules: Record<string, Rule> = { ...SHARED_RULES, ...extraRules };
  if (!isRecord(options)) throw new UsageError("the options must be an object.");
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined) continue;
    if (!Object.hasOwn(rules, name))
      throw new UsageError(`there is no option named ${JSON.stringify(name)}.`);
    const [expected, isValid] = rules[name] as Rule;
    const flag = FLAGS[name] ?? `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
    if (!isValid(value as never))
      throw new UsageError(
        `${name === "pattern" || name === "command" ? `the ${name}` : `${name} (${flag})`} must be ${expected}.`,
      );
  }
  const { notify, notifyOn, window = [] }: RolloutOptions = options;
  for (const windowText of [window].flat()) parseWindow(windowText);
  if (notifyOn && !notify) throw new UsageError("notifyOn (--notify-on) needs a URL in notify (--notify).");
}

export function checkLaunchOptions(options: LaunchOptions): void {
  checkOptions(options, LAUNCH_RULES);
  if (options.pattern === undefined) throw new UsageError('a pattern is needed. Name some hosts, or "all".');
  if (options.command !== undefined && (options.module !== undefined || options.args !== undefined)) {
    throw new UsageError("give either a command, or a module and its arguments, but not both.");
  }
  if (options.batchPause && !options.batches && !options.batchPer)
    throw new UsageError("--batch-pause needs --batches or --batch-per.");
}
