import { findFile } from "#ansible/files/search";
import { decodeText } from "#ansible/files/text";
import { parseVarsFile } from "#ansible/yaml/vars-file";
import type { FileSource } from "#jinja/environment/file-source";
import type { Variables } from "#jinja/values/variables";
import type { Play, PlaybookPlan } from "../../plan/playbook-plan.ts";
import type { RunReader } from "../../plan/program.ts";
import { unpackSecrets } from "../../plan/serialization.ts";
import { SnapshotFiles } from "../../plan/snapshot.ts";
import { Stages } from "../../plan/stages.ts";
import { WorkerFiles } from "../../plan/worker-files.ts";
import { PlayInventory } from "./inventory.ts";
import { JournalReader } from "./journal.ts";

/** What all the hosts of a playbook's run share on one worker. */
export class PlaybookRun {
  readonly id: string;
  readonly plan: PlaybookPlan;
  readonly reader: RunReader;
  readonly stages: Stages;
  readonly journals: JournalReader;
  readonly #snapshot: SnapshotFiles;
  /** The inventories as stored at submit, without shared changes. */
  readonly inventories: PlayInventory[];
  readonly #indexes: Map<string, number>;

  constructor(stored: PlaybookPlan, reader: RunReader) {
    const plan = unpackSecrets(stored);
    this.id = reader.run;
    this.plan = plan;
    this.reader = reader;
    this.stages = new Stages(plan);
    this.journals = new JournalReader(reader);
    this.inventories = plan.inventories.map((inventory) => new PlayInventory(inventory));
    this.#indexes = new Map(plan.hosts.map((name, index) => [name, index]));
    this.#snapshot = new SnapshotFiles(plan.snapshot, (id) => reader.readPayload(id));
  }

  /** Returns the files that one transition can read. */
  createFileSource(): FileSource {
    return this.reader.allowLocal ? new WorkerFiles(this.#snapshot, this.plan.snapshot) : this.#snapshot;
  }

  /** Undefined for a host that the run did not have at submit. */
  getHostIndex(name: string): number | undefined {
    return this.#indexes.get(name);
  }

  /** Returns the variables in the file at `path`. A file that an earlier step created is parsed here. */
  readVarsFile(path: string, files: FileSource): Variables {
    const { snapshot, varsFiles } = this.plan;
    const stored = snapshot[path]?.mayChange && this.reader.allowLocal ? undefined : varsFiles[path];
    return stored ?? parseVarsFile(decodeText(files.read(path), path), path);
  }

  /** The variables in a file that `vars_files` names, if it exists. */
  findVarsFile(play: Play, path: string, files: FileSource): Variables | undefined {
    const stored = this.plan.varsFiles[path];
    if (stored) return stored;
    const file = findFile(path, { directories: [play.directory], subdirectory: "vars", files });
    return file === undefined ? undefined : this.readVarsFile(file, files);
  }
}
