import { createAdHocProgram } from "./ad-hoc/program.ts";
import type { Program, RunReader } from "./plan/program.ts";
import type { Plan } from "./plan/run-plan.ts";

export async function createProgram(plan: Plan, reader: RunReader): Promise<Program> {
  if (plan.kind === "task") return createAdHocProgram(plan);
  return (await import("./executor/program.ts")).createPlaybookProgram(plan, reader);
}
