import type { Node, NodeId } from "../plan/playbook-plan.ts";
import type { ReadContext } from "./loader.ts";
import type { FieldReader } from "./syntax/field-reader.ts";
import { readTasks } from "./tasks.ts";

/** Reads handlers into the play's list. `after` is the block of the dynamically included role that they belong to. */
export async function addHandlers(list: FieldReader[], context: ReadContext, after?: NodeId): Promise<void> {
  const { loader, play } = context;
  // Each task of a block or an import is a separate handler.
  const addHandler = (id: NodeId, within: NodeId[]): void => {
    const node = loader.nodes[id] as Node;
    const fields = loader.getFields(node);
    if (node.kind === "task") play.handlers.push({ task: id, within, after });
    else if (node.role) fields?.reportError(undefined, "a role cannot be a handler");
    else if (node.rescue.length + node.always.length > 0)
      fields?.reportError(
        undefined,
        "a block of handlers cannot have rescue or always. Put it in a file that a handler includes",
      );
    else for (const child of node.block) addHandler(child, [...within, id]);
  };
  for (const id of await readTasks(list, { ...context, isHandler: true })) addHandler(id, context.ancestors);
}
