// Converts the plan of a format-1 play, a flat list of steps per play, to the task tree of format 2.
import { hash } from "node:crypto";
import { homedir } from "node:os";
import { resolve } from "node:path";
import type { Json } from "./legacy-names.ts";

/** One step of a format-1 play, and its position in the converted tree. */
export interface Format1Step {
  task: Json;
  stack: Json[];
  /** The stack's barrier key. */
  path: string;
}

/** Format 1 numbered stages consecutively: two for each step of a batch, and then one for the batch's end. */
export interface Format1Batch {
  ordinal: number;
  play: number;
  hosts: number[];
  steps: Format1Step[];
  firstStage: number;
  lastStage: number;
}

const FREE_FORM_MODULES = new Set(["command", "shell", "raw", "script"]);

export class Format1Plan {
  readonly converted: Json;
  readonly batches: Format1Batch[] = [];
  /** By payload id, the templates that format 1 kept in the plan. */
  readonly templates = new Map<string, Buffer>();
  readonly #nodes: Json[] = [];
  readonly #snapshot: Json = {};
  readonly #varsFiles: Json = {};
  #position = 0;

  constructor({ plays, inventory, locked, verbosity, ...unchanged }: Json) {
    this.converted = {
      ...unchanged,
      kind: "playbook",
      plays: plays.map((play: Json, index: number) =>
        this.#convertPlay(play, index, unchanged.constants.playbook_dir),
      ),
      ...{ nodes: this.#nodes, snapshot: this.#snapshot, varsFiles: this.#varsFiles },
      ...{ inventories: [inventory], roles: [], actionGroups: {}, env: {} },
      settings: {
        ...{ locked, verbosity, check: false, diff: false, hashBehaviour: "replace", templates: {} },
        ...{ injectFacts: true, errorOnMissingHandler: true, readsOtherHosts: true, hasSequentialJids: true },
      },
    };
  }

  /** Returns undefined for a stage before or after all batches. */
  findBatch(stage: number): Format1Batch | undefined {
    return this.batches.find(({ firstStage, lastStage }) => stage >= firstStage && stage <= lastStage);
  }

  #convertPlay(
    { batches, steps: tasks, handlers: topics, varsFiles, ...unchanged }: Json,
    play: number,
    folder: string,
  ): Json {
    const children: number[] = [];
    const root = this.#addNode({ kind: "block", keywords: {}, block: children, rescue: [], always: [] });
    const handlers: Json[] = [];
    const steps = tasks.map((task: Json): Format1Step => {
      // Each flush repeated every handler as a step.
      const { index, flushWhen } = task.handler ?? {};
      if (index === 0) children.push(this.#addFlush(flushWhen, topics.length));
      if (index === undefined) children.push(this.#addTask(task));
      else handlers[index] ??= { task: this.#addTask(task, topics[index]), within: [root] };
      this.#position++;
      const stack: Json[] = [{ kind: "block", node: root, section: "block", at: children.length - 1 }];
      if (index !== undefined) stack.push({ kind: "handlers", node: children.at(-1), at: index });
      return {
        task,
        stack,
        path: `0${stack.map(({ at }) => `${at.toString(36).length}${at.toString(36)}`).join(".")}`,
      };
    });
    for (const hosts of steps.length > 0 ? batches : []) {
      const [ordinal, firstStage] = [this.batches.length, (this.batches.at(-1)?.lastStage ?? -1) + 1];
      this.batches.push({
        ordinal,
        play,
        hosts,
        steps,
        firstStage,
        lastStage: firstStage + 2 * steps.length,
      });
    }
    return {
      ...unchanged,
      ...{ root, handlers, folder, pattern: "all", order: "inventory", inventory: 0, publicRoles: [] },
      hosts: steps.length > 0 ? batches.flat() : [],
      batches: batches.length > 0 ? batches.map(({ length }: Json) => length) : ["100%"],
      hasFatalTasks: tasks.some(({ fatal }: Json) => fatal),
      // The paths were relative to each play's directory, so they get a prefix that is unique to the play.
      varsFiles: varsFiles.map(({ choices, files }: Json) => {
        for (const [path, variables] of Object.entries(files))
          this.#varsFiles[`/${play}/${path}`] = variables;
        return choices.map((path: string) => `/${play}/${path}`);
      }),
    };
  }

  /** Each node gets a directory of its own, deep enough for `..`, in which its relative paths resolve. */
  #addNode(node: Json): number {
    return this.#nodes.push({ ...node, file: `/${this.#nodes.length}${"/_".repeat(16)}/tasks.yml` }) - 1;
  }

  #addFlush(when: Json[], handlerPositions: number): number {
    return this.#addNode({
      ...{
        kind: "task",
        action: "meta",
        call: { kind: "own", name: "meta" },
        args: [{ action: "flush_handlers" }],
      },
      ...{
        keywords: { when },
        position: this.#position,
        handlerPositions,
        implicit: when.length === 0 || undefined,
      },
      ...{ until: [], changedWhen: [], failedWhen: [] },
    });
  }

  #addTask(task: Json, handlerTopics?: Json): number {
    const { name, call, loop, register, until, retries, delay, changedWhen, failedWhen, async, poll } = task;
    const { vars, when, environment, notify, noLog, ignoreErrors, runOnce, timeout, delegateTo, fatal } =
      task;
    const { user: remoteUser, ...login } = task.login;
    const id = this.#addNode({
      ...{ kind: "task", name, register, until, retries, delay, changedWhen, failedWhen, async, poll },
      ...{
        position: this.#position,
        action: call.name ?? call.module,
        args: [call.args],
        listen: handlerTopics?.listen,
      },
      call: convertCall(call),
      loop: loop && { ...loop, lookup: loop.flatten ? "items" : undefined, breakWhen: [] },
      keywords: {
        ...{
          vars,
          when,
          environment,
          notify,
          noLog,
          ignoreErrors,
          runOnce,
          timeout,
          delegateTo,
          remoteUser,
          ...login,
        },
        anyErrorsFatal: fatal,
      },
    });
    for (const [path, payload] of Object.entries<Json>(call.files ?? {})) {
      const absolutePath = resolve(this.#nodes[id].file, "..", path.replace(/^~(?=\/)/, homedir()));
      const stored = call.texts ? { ...payload, ...this.#addTemplate(call.texts[payload.id]) } : payload;
      this.#snapshot[absolutePath] = {
        kind: "file",
        mode: Number.parseInt(payload.mode, 8),
        payload: stored,
      };
    }
    return id;
  }

  #addTemplate(text: string): { id: string; size: number } {
    const id = hash("sha256", text);
    return { id, size: this.templates.getOrInsert(id, Buffer.from(text)).length };
  }
}

function convertCall({ module, name = module, file, convention }: Json): Json {
  if (module === "set_fact") return { kind: "own", name };
  const implementation =
    module === "custom"
      ? { program: { file, convention, knowsCheckMode: false } }
      : // A checksum job would shift the numbers of all later jids.
        { builtin: module, skipsChecksumJob: true };
  return {
    kind: "module",
    module: { name, fullName: name, freeForm: FREE_FORM_MODULES.has(module), ...implementation },
  };
}
