import type { ExternalCalls } from "./external-calls.ts";
import type { FileSource } from "./file-source.ts";

/** The settings of ansible.cfg that affect rendering. They are stored as JSON. */
export interface TemplateSettings {
  ansibleManaged?: string;
  allowBrokenConditionals?: boolean;
  /** With `merge`, a dict is merged with the dicts of the same name in lower layers. */
  hashBehaviour?: "replace" | "merge";
  /** Who submitted the run, and from where. */
  controller?: { host: string; user: string; cwd: string };
  /**
   * The playbook and role directories, which may contain `filter_plugins/`, `test_plugins/` and
   * `lookup_plugins/`.
   */
  pluginRoots?: string[];
  /** Used only by a worker with `--allow-local` that has the same paths as the controller. */
  configFile?: string;
  collectionPaths?: string[];
  /** The plugin directories that ansible.cfg names. */
  pluginDirectories?: { filter?: string[]; test?: string[]; lookup?: string[] };
}

/**
 * The resources that templates can access besides variables. Without an environment, they cannot read files
 * or environment variables, or run programs.
 */
export interface TemplateEnvironment {
  files: FileSource;
  /** The controller's environment variables. */
  env: Readonly<Record<string, string | undefined>>;
  settings: TemplateSettings;
  external?: ExternalCalls;
}
