import { resolve } from "node:path";
import { buildVersionVariable } from "#ansible/installation/installation";
import type { Variables } from "#jinja/values/variables";
import type { PlaybookInputs, PlaybookOptions } from "./options.ts";

/** The magic variables that are the same for every host and task of a run. */
export function buildRunConstants({ ansible, config }: PlaybookInputs, options: PlaybookOptions): Variables {
  const { limit, tags = [], inventorySources = [] } = options;
  const sources = inventorySources.map((source) => (source.includes(",") ? source : resolve(source)));
  return {
    ansible_check_mode: options.check ?? false,
    ansible_diff_mode: options.diff ?? false,
    ansible_config_file: config.file ?? null,
    ansible_forks: options.forks ?? config.forks ?? 5,
    ansible_inventory_sources: sources.length > 0 ? sources : (config.inventory ?? []),
    ...(limit !== undefined && { ansible_limit: limit }),
    ansible_run_tags: tags.length > 0 ? tags : ["all"],
    ansible_skip_tags: options.skipTags ?? [],
    ansible_verbosity: options.verbosity ?? 0,
    ...(ansible && {
      ansible_version: buildVersionVariable(ansible),
      ansible_playbook_python: ansible.python,
    }),
  };
}
