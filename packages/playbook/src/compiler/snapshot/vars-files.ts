import { findFile } from "#ansible/files/search";
import type { Vault } from "#ansible/files/vault";
import { readVarsFile } from "#ansible/yaml/vars-file";
import type { Variables } from "#jinja/values/variables";
import type { SnapshotBuilder } from "./snapshot-builder.ts";
import type { VariableGraph } from "./variable-graph.ts";

/** The files of `vars_files` and `include_vars`. They are parsed here, because workers have no vault password. */
export class VarsFiles {
  /** By absolute path. */
  readonly contents: Record<string, Variables> = {};
  readonly #vault: Vault;
  readonly #snapshot: SnapshotBuilder;
  readonly #graph: VariableGraph;

  constructor(vault: Vault, snapshot: SnapshotBuilder, graph: VariableGraph) {
    this.#vault = vault;
    this.#snapshot = snapshot;
    this.#graph = graph;
  }

  read(file: string): Variables {
    if (!Object.hasOwn(this.contents, file)) {
      this.contents[file] = readVarsFile(file, { vault: this.#vault });
      this.#snapshot.recordReadFile(file);
      this.#graph.define(this.contents[file]);
    }
    return this.contents[file] as Variables;
  }

  /** The file that an entry of `vars_files` names, if it exists. */
  find(path: string, playDirectory: string): Variables | undefined {
    const file = Object.hasOwn(this.contents, path)
      ? path
      : findFile(path, { directories: [playDirectory], subdirectory: "vars" });
    return file === undefined ? undefined : this.read(file);
  }
}
