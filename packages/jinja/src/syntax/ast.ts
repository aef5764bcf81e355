export type BinaryOperator = "+" | "-" | "~" | "*" | "/" | "//" | "%" | "**";
export type ComparisonOperator = "==" | "!=" | "<" | "<=" | ">" | ">=" | "in" | "not in";

export interface ArgumentList {
  positional: Expression[];
  named: [name: string, value: Expression][];
  /** `*items` and `**mapping`. */
  morePositional?: Expression;
  moreNamed?: Expression;
}

export interface FilterCall {
  name: string;
  args: ArgumentList;
}

export type Node =
  | { kind: "constant"; value: unknown }
  /** A string that Ansible renders in turn: a lookup's term or a part of a condition, with tags in it. */
  | { kind: "embedded"; template: string }
  | { kind: "name"; name: string }
  | { kind: "list" | "tuple"; items: Expression[] }
  | { kind: "dict"; entries: [key: Expression, value: Expression][] }
  | { kind: "attribute"; owner: Expression; name: string }
  | { kind: "item"; owner: Expression; key: Expression }
  | { kind: "slice"; owner: Expression; bounds: (Expression | undefined)[] }
  | { kind: "call"; callee: Expression; args: ArgumentList }
  | ({ kind: "filter" | "test"; subject: Expression } & FilterCall)
  | { kind: "not" | "negative" | "positive"; operand: Expression }
  | { kind: "and" | "or"; left: Expression; right: Expression }
  | { kind: "binary"; operator: BinaryOperator; left: Expression; right: Expression }
  | { kind: "comparison"; first: Expression; rest: [operator: ComparisonOperator, operand: Expression][] }
  | { kind: "conditional"; test: Expression; value: Expression; otherwise?: Expression };

/** `source` is the expression as it was written. */
export type Expression = Node & { source: string };

/**
 * The assignment target of `for`, `set` or `with`: a name, a namespace attribute, or a list to unpack into.
 */
export type Target = string | { namespace: string; attribute: string } | Target[];

export interface MacroDefinition {
  name: string;
  parameters: { name: string; fallback?: Expression }[];
  /** Whether the body mentions `varargs` and `kwargs`, which lets it take more arguments. */
  catchesPositional: boolean;
  catchesNamed: boolean;
  body: Statement[];
}

export interface ForLoop {
  kind: "for";
  target: Target;
  items: Expression;
  test?: Expression;
  recursive: boolean;
  body: Statement[];
  otherwise: Statement[];
}

export interface Block {
  kind: "block";
  name: string;
  scoped: boolean;
  required: boolean;
  body: Statement[];
}

export type Tag =
  | { kind: "text"; text: string }
  | { kind: "print" | "do"; value: Expression }
  | { kind: "if"; branches: { test: Expression; body: Statement[] }[]; otherwise: Statement[] }
  | ForLoop
  | { kind: "break" | "continue" }
  | { kind: "set"; target: Target; value: Expression }
  /** `{% set x %}` has a target, and `{% filter %}` has none: it prints. */
  | { kind: "capture"; target?: Target; filters: FilterCall[]; body: Statement[] }
  | { kind: "with"; bindings: [target: Target, value: Expression][]; body: Statement[] }
  | { kind: "macro"; macro: MacroDefinition }
  | { kind: "call"; call: Expression & { kind: "call" }; caller: MacroDefinition }
  | Block
  | { kind: "extends"; file: Expression }
  | { kind: "include"; file: Expression; ignoreMissing: boolean; withContext: boolean }
  /** `names` is the module's name, or the names to take from it and what to call each. */
  | {
      kind: "import";
      file: Expression;
      names: string | [name: string, alias: string][];
      withContext: boolean;
    };

export type Statement = Tag & { line: number };

export interface Template {
  body: Statement[];
  blocks: Map<string, Block>;
  /** Whether it may call a method that changes a list in place. */
  mutates: boolean;
}
