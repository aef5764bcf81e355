export interface PluginName {
  kind: "filter" | "test" | "lookup";
  name: string;
}

/** Removes the optional prefix `ansible.builtin.` or `ansible.legacy.` from the name of a module or plugin. */
export function stripBuiltinPrefix(name: string): string {
  return name.replace(/^ansible\.(builtin|legacy)\./, "");
}
