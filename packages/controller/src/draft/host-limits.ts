import { getHostSetting } from "#ansible/inventory/destination";
import { UsageError } from "#core/errors";
import { checkZone, DEFAULT_ZONE } from "#core/model/run";
import type { Scope } from "#jinja/environment/scope";
import type { LimitPerValue, PlaybookPlan } from "#playbook/plan/playbook-plan";
import type { InventoryOptions, RolloutOptions } from "../api/options.ts";

type Limits = Pick<RolloutOptions, "maxRunningPer" | "batchPer">;

/** Resolves each host's zone, and the keys of the concurrency limits that it shares with other hosts. */
export class HostLimitResolver {
  readonly #running: PerValueLimits;
  readonly #batch: PerValueLimits;

  constructor({ maxRunningPer, batchPer }: Limits) {
    this.#running = new PerValueLimits("--max-running-per", maxRunningPer);
    this.#batch = new PerValueLimits("--batch-per", batchPer);
  }

  resolve(scope: Scope): { zone: string; limitKeys?: string[]; batchLimitKeys?: string[] } {
    const zone = checkZone(getHostSetting(scope, "hostwave_zone") ?? DEFAULT_ZONE);
    return {
      zone,
      limitKeys: this.#running.getLimitKeys(scope),
      batchLimitKeys: this.#batch.getLimitKeys(scope),
    };
  }

  /** Returns the state that a worker needs to assign limit keys to hosts that `add_host` creates. */
  serialize(): PlaybookPlan["limitsPerValue"] {
    return { running: this.#running.serialize(), batch: this.#batch.serialize() };
  }

  /** Throws if a limit names a variable that no host has. Call it after `resolve` has seen every host. */
  check(): void {
    this.#running.check();
    this.#batch.check();
  }
}

/** Warns that in a multi-step play `--max-running-per` limits each step, and not the play as a whole. */
export function warnAboutPerStepLimit({
  maxRunningPer = {},
  batchPer = {},
  onWarning,
}: Limits & Pick<InventoryOptions, "onWarning">): void {
  for (const [variable, limit] of Object.entries(maxRunningPer)) {
    if (Object.hasOwn(batchPer, variable)) continue;
    onWarning?.(
      `--max-running-per limits each step, so all hosts of one ${variable} can be in the middle of the play at once. To take them through it ${limit} at a time, use --batch-per ${variable}=${limit}.`,
    );
  }
}

/** The limits that one flag sets, each for the hosts that have the same value of a variable. */
class PerValueLimits {
  readonly #flag: string;
  readonly #limits: [variable: string, limit: number][];
  /** Values are stored as numbers, since one may be a secret. */
  readonly #ids = new Map<string, number>();
  readonly #undefinedVariables: Set<string>;

  constructor(flag: string, limits: Record<string, number> = {}) {
    this.#flag = flag;
    this.#limits = Object.entries(limits);
    this.#undefinedVariables = new Set(Object.keys(limits));
  }

  /** All hosts that lack a variable share one limit key, which is the conservative interpretation. */
  getLimitKeys(scope: Scope): string[] | undefined {
    const limitKeys = this.#limits.map(([variable, limit]) => {
      const value = getHostSetting(scope, variable);
      if (value !== undefined) this.#undefinedVariables.delete(variable);
      const key = JSON.stringify([variable, value]);
      if (!this.#ids.has(key)) this.#ids.set(key, this.#ids.size);
      return `${limit}:${this.#ids.get(key)}`;
    });
    return limitKeys.length > 0 ? limitKeys : undefined;
  }

  serialize(): LimitPerValue[] {
    const known = [...this.#ids].map(
      ([key, id]) => [...JSON.parse(key), id] as [string, string | null, number],
    );
    return this.#limits.map(([variable, limit]) => ({
      variable,
      limit,
      ids: known.filter(([name]) => name === variable).map(([, value, id]) => [value ?? "", id]),
    }));
  }

  check(): void {
    const [variable] = this.#undefinedVariables;
    if (variable === undefined) return;
    throw new UsageError(
      `${this.#flag} names ${JSON.stringify(variable)}, which none of these hosts has as a variable.`,
    );
  }
}
