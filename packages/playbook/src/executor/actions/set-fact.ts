import { throwBadArguments } from "#ansible/modules/arguments/parse";
import { ArgumentReader } from "#ansible/modules/arguments/reader";
import { isTemplate } from "#jinja/environment/scope";
import { isDict } from "#jinja/values/conversion";
import { VARIABLE_NAME } from "#jinja/values/variables";
import type { ControllerAction } from "./controller-action.ts";

export const setFact: ControllerAction = {
  checkArguments(args) {
    const invalidName = Object.keys(args).find((name) => !isTemplate(name) && !VARIABLE_NAME.test(name));
    if (invalidName !== undefined)
      throwBadArguments(`set_fact cannot set "${invalidName}": a name has letters, digits and _ only`);
  },
  run(args) {
    const { cacheable: _, ...variables } = args;
    const names = Object.keys(variables);
    if (names.length === 0) throwBadArguments("set_fact needs a variable to set");
    if (!names.every((name) => VARIABLE_NAME.test(name)))
      throwBadArguments("set_fact was given an invalid variable name; use only letters, digits and _");
    return {
      ansible_facts: variables,
      ...(new ArgumentReader(args).getBoolean("cacheable", false) && { cacheable: true }),
    };
  },
};

/** The statistics are part of the step's result. Readers aggregate them. */
export const setStats: ControllerAction = {
  parameters: ["data", "per_host", "aggregate"],
  run(args) {
    const [options, data] = [new ArgumentReader(args), args.data ?? {}];
    if (!isDict(data)) return throwBadArguments("the data of set_stats must be a mapping");
    if (!Object.keys(data).every((name) => VARIABLE_NAME.test(name)))
      throwBadArguments("set_stats was given an invalid variable name; use only letters, digits and _");
    return {
      ansible_stats: {
        data,
        per_host: options.getBoolean("per_host", false),
        aggregate: options.getBoolean("aggregate", true),
      },
    };
  },
};
