/** The keys of a finished run, besides its own hash. The sets of waiting hosts are empty by then. */
export const RUN_PARTS = [
  "hosts",
  "names",
  "targets",
  "files",
  "play-states",
  "journal",
  "shared-values",
  "batches",
  "batch-members",
  "batch-limits",
  "full-batch-limits",
  "half-done",
  "window-intervals",
  "results",
  "outputs",
  "events",
  "running",
  "limits",
  "notes",
] as const;

export type RunPart = (typeof RUN_PARTS)[number] | "unbatched" | `pending:${string}`;

/** Builds the same key names as `lua/state/context.lua`. */
export class Keys {
  readonly prefix: string;

  constructor(prefix: string) {
    this.prefix = prefix;
  }

  of(name: string): string {
    return `${this.prefix}:${name}`;
  }

  run(id: string, part?: RunPart): string {
    return this.of(part ? `run:${id}:${part}` : `run:${id}`);
  }

  file(name: string): string {
    return this.of(`file:${name}`);
  }

  worker(id: string, part?: "host-queries" | "hosts"): string {
    return this.of(part ? `worker:${id}:${part}` : `worker:${id}`);
  }
}
