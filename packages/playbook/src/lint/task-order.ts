import { compileGlob } from "#core/text/glob";
import { getMetaAction } from "../executor/actions/meta.ts";
import { getInnermostRole, listQualifiedNames } from "../plan/nesting.ts";
import type { Task } from "../plan/playbook-plan.ts";
import type { Site } from "./site.ts";

/** Numbers a playbook's tasks in the order in which they are reached, and applies `--start-at-task`. */
export class TaskOrder {
  #position = 0;
  /** The name that `--start-at-task` is still looking for. */
  #startAt: { name: string; glob: RegExp } | undefined;

  constructor(startAtTask: string | undefined) {
    if (startAtTask !== undefined) this.#startAt = { name: startAtTask, glob: compileGlob(startAtTask) };
  }

  /** Whether the task of `--start-at-task` has been passed. */
  get hasStarted(): boolean {
    return this.#startAt === undefined;
  }

  /** Call it once for each task. */
  assignPosition(task: Task, site: Site): void {
    task.position = this.#position;
    if (task.call.kind === "controller" && task.call.name === "meta") {
      task.handlerPositions = getMetaAction(task) === "flush_handlers" ? site.play.handlers.length : 0;
    }
    this.#position += task.handlerPositions ?? 1;

    if (!this.#startAt || !canStartAt(task, site)) return;
    const { name, glob } = this.#startAt;
    const names = listQualifiedNames(task.name, getInnermostRole(site.nesting, site.loader.roles));
    if (names.some((it) => it === name || glob.test(it))) this.#startAt = undefined;
    else task.skipped = true;
  }
}

/** A run cannot start at a handler, or inside a dynamic include. */
function canStartAt({ implicit }: Task, { nesting, play, within }: Site): boolean {
  const isStatic = nesting.slice(0, -1).every(({ node }) => node.kind === "block");
  return !implicit && isStatic && !play.handlers.some(({ task }) => task === within.at(-1));
}
