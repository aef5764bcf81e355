import { isSelfContainedLookup } from "#ansible/lookups/registry";
import { checkPlugins } from "#ansible/plugins/check-plugins";
import { describeUnknownPlugin } from "#ansible/plugins/plugins";
import { findTemplateReferences, findTemplates } from "#ansible/templating/check";
import type { TemplateEnvironment } from "#ansible/templating/settings";
import { UsageError } from "#core/errors";

/** Throws if an ad hoc run's `args` use an unknown plugin, or a lookup without an `environment`. */
export async function checkTemplateUses(
  args: unknown,
  environment: TemplateEnvironment | undefined,
): Promise<void> {
  const uses = findTemplates(args).map((template) => findTemplateReferences(template));
  const plugins = uses.flatMap((use) => use.plugins);
  const externalLookups = uses
    .flatMap((use) => use.lookups)
    .filter(({ name }) => !isSelfContainedLookup(name));
  const errors = environment
    ? (await checkPlugins(plugins, environment)).map(({ problem }) => problem)
    : [
        ...plugins.map(describeUnknownPlugin),
        ...externalLookups.map(({ name }) => `this text may call no lookup, and calls ${name}`),
      ];
  if (errors.length > 0)
    throw new UsageError(`bad template in the arguments: ${[...new Set(errors)].join("; ")}`);
}
