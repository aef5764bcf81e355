/** The result of one check. A `problem` breaks runs or weakens the at-most-once guarantee. A `warning` might. */
export type Diagnostic = { subject: string; message: string } & (
  | { level: "ok" }
  | { level: "warning" | "problem"; fix: string }
);

export function createDiagnosticFactory(subject: string): {
  ok(message: string): Diagnostic;
  warning(message: string, fix: string): Diagnostic;
  problem(message: string, fix: string): Diagnostic;
} {
  return {
    ok: (message) => ({ subject, level: "ok", message }),
    warning: (message, fix) => ({ subject, level: "warning", message, fix }),
    problem: (message, fix) => ({ subject, level: "problem", message, fix }),
  };
}
