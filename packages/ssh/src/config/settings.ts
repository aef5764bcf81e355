import { createSettingError } from "../connect-errors.ts";
import type { Directive } from "./directive.ts";

/** The origin of a setting: the run, the worker's configuration, or the system-wide SSH config. */
export type SettingSource = "run" | "worker" | "system";

export interface Setting extends Directive {
  readonly source: SettingSource;
}

const repeatableKeywords = new Set(["identityfile", "certificatefile", "sendenv"]);
const secondsPerUnit: Record<string, number> = { "": 1, s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

/** The settings for one host. As in OpenSSH, the first value that is given for a keyword wins. */
export class Settings {
  readonly #byKeyword = new Map<string, Setting[]>();

  add(directive: Directive, source: SettingSource): void {
    const { keyword } = directive;
    const earlier = this.#byKeyword.get(keyword);
    if (!earlier) {
      if (!this.#hasConflictingProxy(keyword)) this.#byKeyword.set(keyword, [{ source, ...directive }]);
    } else if (
      repeatableKeywords.has(keyword) &&
      !earlier.some(({ args }) => args.join() === directive.args.join())
    ) {
      earlier.push({ source, ...directive });
    }
  }

  replace(directive: Directive, source: SettingSource): void {
    this.#byKeyword.delete(directive.keyword);
    this.add(directive, source);
  }

  get(keyword: string): Setting | undefined {
    return this.#byKeyword.get(keyword)?.[0];
  }

  getAll(keyword: string): readonly Setting[] {
    return this.#byKeyword.get(keyword) ?? [];
  }

  list(): Setting[] {
    return [...this.#byKeyword.values()].flat();
  }

  getString(keyword: string): string | undefined {
    return this.get(keyword)?.args[0];
  }

  getChoice<T>(keyword: string, choices: Record<string, T>): T | undefined {
    const setting = this.get(keyword);
    if (!setting) return undefined;
    const word = setting.args[0].toLowerCase();
    if (Object.hasOwn(choices, word)) return choices[word];
    throw createSettingError(
      setting.location,
      `${setting.name} takes one of ${Object.keys(choices).join(", ")}.`,
    );
  }

  getBoolean(keyword: string): boolean | undefined {
    return this.getChoice(keyword, { yes: true, no: false, true: true, false: false });
  }

  getInteger(keyword: string, min: number, max: number): number | undefined {
    const setting = this.get(keyword);
    if (!setting) return undefined;
    const value = Number(setting.args[0]);
    if (/^\d+$/.test(setting.args[0]) && value >= min && value <= max) return value;
    throw createSettingError(setting.location, `${setting.name} takes a number from ${min} to ${max}.`);
  }

  getSeconds(keyword: string): number | undefined {
    const setting = this.get(keyword);
    const word = setting?.args[0].toLowerCase() ?? "none";
    if (!setting || word === "none") return undefined;
    if (!/^\d+([smhdw]\d+)*[smhdw]?$/.test(word)) {
      throw createSettingError(setting.location, `${setting.name} takes a time, such as 30 or 2m.`);
    }
    const parts = [...word.matchAll(/(\d+)(\D?)/g)];
    return parts.reduce((sum, [, count, unit = ""]) => sum + Number(count) * (secondsPerUnit[unit] ?? 1), 0);
  }

  /** ProxyJump and ProxyCommand are mutually exclusive, and the one that is set first applies. */
  #hasConflictingProxy(keyword: string): boolean {
    if (keyword === "proxyjump") return this.#byKeyword.has("proxycommand");
    return keyword === "proxycommand" && (this.getString("proxyjump") ?? "none").toLowerCase() !== "none";
  }
}

/**
 * Returns the idle timeout of a shared connection in seconds, if `ControlMaster`, `ControlPersist` or
 * `ControlPath` sets one.
 */
export function getPersistSeconds(settings: Settings): number | undefined {
  const matchesSetting = (keyword: string, value: RegExp): boolean =>
    value.test(settings.getString(keyword) ?? "");
  const disabledPattern = /^(no|false)$/i;
  if (
    matchesSetting("controlmaster", disabledPattern) ||
    matchesSetting("controlpersist", disabledPattern) ||
    matchesSetting("controlpath", /^none$/i)
  )
    return 0;
  if (matchesSetting("controlpersist", /^(yes|true|0)$/i)) return Number.POSITIVE_INFINITY;
  return settings.getSeconds("controlpersist");
}
