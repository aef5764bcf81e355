// The messages between the worker's main thread and an evaluation thread.

/** An error in a form that can be sent between threads. */
export interface SerializedError {
  /** Set for a `HostwaveError`. */
  code?: string;
  message: string;
  stack?: string;
  /** Whether a `RunReader` call failed. The main thread retains the original error. */
  isReadError?: boolean;
}

/** A run's plan, and its reader's fields and the names of its methods. */
export interface RunDescription {
  plan: unknown;
  fields: Record<string, unknown>;
  methods: string[];
}

/** How long a call may spend in each of `templates` before it is paused. */
export interface TimeBudget {
  templates: string[];
  millis: number;
}

/** Where a call exceeded its time budget. The response to `request` resumes it, with a new budget or with none. */
export interface Pause {
  request: number;
  template: string;
  expression: string;
}

export type MessageToThread =
  /** `input` is the JSON of `[progress, ending]`. */
  | { kind: "advance"; call: number; run: string; input: string; budget?: TimeBudget }
  | { kind: "response"; request: number; value?: unknown; failure?: SerializedError };

export type MessageFromThread =
  /** `move` is JSON. */
  | { kind: "result"; call: number; transition?: string; failure?: SerializedError }
  | { kind: "pause"; call: number; pause: Pause }
  /** Calls `method` of the run's reader. Without `method`, it requests the `RunDescription`. */
  | { kind: "request"; request: number; run: string; method?: string; args: unknown[] };
