import type { TemplateEnvironment } from "#jinja/environment/environment";
import { ExternalCalls } from "#jinja/environment/external-calls";
import { evaluateWhenReady } from "#jinja/environment/pending";
import type { PluginName } from "#jinja/environment/plugin-name";
import { describeMissingCollection, describeUnknownPlugin, queryAnsible } from "./plugins.ts";

export interface PluginDiagnostic extends PluginName {
  problem: string;
  /** The plugin name may be valid, so the error should fail a task only if that task is reached. */
  missingCollection: boolean;
}

/** Checks at submit that the local Ansible can load `plugins`, which are not built in. */
export async function checkPlugins(
  plugins: PluginName[],
  environment: TemplateEnvironment,
): Promise<PluginDiagnostic[]> {
  const external = new ExternalCalls({ allowLocal: true });
  const diagnostics: PluginDiagnostic[] = [];
  for (const { kind, name } of new Map(
    plugins.map((plugin) => [plugin.kind + plugin.name, plugin]),
  ).values()) {
    const plugin = { kind, name };
    const reply = await evaluateWhenReady(() =>
      queryAnsible({ ...plugin, seconds: 30 }, environment, external),
    );
    if (reply?.has("value")) continue;
    const collection = reply
      ? reply.get("collection")
      : /^(?!ansible\.(?:builtin|legacy)\.)(\w+\.\w+)\./.exec(name)?.[1];
    let message =
      describeUnknownPlugin(plugin) +
      (reply ? "" : " among those that are built in, and no Ansible was found to ask for others");
    if (collection) message = describeMissingCollection(plugin, String(collection));
    if (reply?.has("error")) message = `the ${kind} ${name} cannot be loaded: ${reply.get("error")}`;
    diagnostics.push({ ...plugin, problem: message, missingCollection: Boolean(collection) });
  }
  return diagnostics;
}
