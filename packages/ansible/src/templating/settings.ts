import { hostname } from "node:os";
import type { TemplateEnvironment, TemplateSettings } from "#jinja/environment/environment";
import type { AnsibleConfig } from "../config/config.ts";

export type { TemplateEnvironment, TemplateSettings };

export function buildTemplateSettings(config: AnsibleConfig, pluginRoots: string[] = []): TemplateSettings {
  return {
    ansibleManaged: config.ansibleManaged,
    allowBrokenConditionals: config.allowBrokenConditionals,
    hashBehaviour: config.hashBehaviour,
    controller: {
      host: hostname(),
      user: process.env.USER ?? String(process.getuid?.()),
      cwd: process.cwd(),
    },
    pluginRoots,
    configFile: config.file,
    collectionPaths: config.collectionsPath,
    pluginDirectories: {
      filter: config.filterPlugins,
      test: config.testPlugins,
      lookup: config.lookupPlugins,
    },
  };
}
