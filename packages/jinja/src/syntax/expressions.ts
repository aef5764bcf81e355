import { decodeEscapes } from "../values/escapes.ts";
import { normalizeInteger, toFloat } from "../values/types.ts";
import type {
  ArgumentList,
  BinaryOperator,
  ComparisonOperator,
  Expression,
  FilterCall,
  Node,
} from "./ast.ts";
import type { Token, Tokens } from "./tokens.ts";

export interface StringRules {
  /** Ansible takes backslashes literally inside the `{{ }}` of a playbook or command line. */
  literalBackslashes?: boolean;
  /** Ansible renders the strings of a condition, as in `"{{ name }}" in users`. */
  rendered?: boolean;
}

const CONSTANTS = new Map<string, unknown>(
  Object.entries({ true: true, True: true, false: false, False: false, none: null, None: null }),
);
/** From the lowest precedence to the highest. */
const PRECEDENCE: BinaryOperator[][] = [["+", "-"], ["~"], ["*", "/", "//", "%"], ["**"]];
const COMPARISONS: ComparisonOperator[] = ["==", "!=", "<", "<=", ">", ">=", "in", "not in"];

export function isLookupCall(callee: Expression): boolean {
  return callee.kind === "name" && ["lookup", "query", "q"].includes(callee.name);
}

export class ExpressionParser {
  readonly #tokens: Tokens;
  readonly #strings: StringRules;

  constructor(tokens: Tokens, strings: StringRules = {}) {
    this.#tokens = tokens;
    this.#strings = strings;
  }

  /** An expression, or several with commas between them. */
  parseTuple(item = (): Expression => this.parseConditional()): Expression {
    const tokens = this.#tokens;
    const start = tokens.peek();
    const first = item();
    if (tokens.peek().text !== ",") return first;
    const items = [first];
    while (tokens.accept(",") && !["", ")"].includes(tokens.peek().text)) items.push(item());
    return this.#createNode(start, { kind: "tuple", items });
  }

  parseConditional(): Expression {
    const start = this.#tokens.peek();
    let value = this.parseOr();
    while (this.#tokens.accept("if")) {
      const test = this.parseOr();
      const fallback = this.#tokens.accept("else") && this.parseConditional();
      value = this.#createNode(start, { kind: "conditional", test, value, otherwise: fallback });
    }
    return value;
  }

  parseOr(): Expression {
    return this.#parseLogical("or", () => this.#parseLogical("and", () => this.#parseNot()));
  }

  /** A filter's or test's name, and its arguments if they are in brackets. */
  parseFilterCall(): FilterCall {
    let name = this.#tokens.expectName();
    while (this.#tokens.accept(".")) name += `.${this.#tokens.expectName()}`;
    return { name, args: this.#tokens.accept("(") ? this.#parseArguments() : { positional: [], named: [] } };
  }

  #createNode(start: Token, node: Node): Expression {
    return { ...node, source: this.#tokens.getSourceSince(start) };
  }

  #parseLogical(kind: "and" | "or", operand: () => Expression): Expression {
    const start = this.#tokens.peek();
    let left = operand();
    while (this.#tokens.accept(kind)) left = this.#createNode(start, { kind, left, right: operand() });
    return left;
  }

  #parseNot(): Expression {
    const tokens = this.#tokens;
    const start = tokens.peek();
    if (tokens.accept("not")) return this.#createNode(start, { kind: "not", operand: this.#parseNot() });
    const first = this.#parseBinary(0);
    const rest: [ComparisonOperator, Expression][] = [];
    for (let operator = tokens.accept(...COMPARISONS); operator; operator = tokens.accept(...COMPARISONS)) {
      rest.push([operator, this.#parseBinary(0)]);
    }
    return rest.length === 0 ? first : this.#createNode(start, { kind: "comparison", first, rest });
  }

  #parseBinary(level: number): Expression {
    const start = this.#tokens.peek();
    const levelOperators = PRECEDENCE[level];
    if (!levelOperators) return this.#parseFilters(start, this.#parseUnary());
    let left = this.#parseBinary(level + 1);
    for (
      let operator = this.#tokens.accept(...levelOperators);
      operator;
      operator = this.#tokens.accept(...levelOperators)
    ) {
      left = this.#createNode(start, { kind: "binary", operator, left, right: this.#parseBinary(level + 1) });
    }
    return left;
  }

  #parseUnary(): Expression {
    const start = this.#tokens.peek();
    const operator = this.#tokens.accept("-", "+");
    if (!operator) return this.#parsePostfix();
    return this.#createNode(start, {
      kind: operator === "-" ? "negative" : "positive",
      operand: this.#parseUnary(),
    });
  }

  #parseFilters(start: Token, subject: Expression): Expression {
    const tokens = this.#tokens;
    const word = tokens.accept("|", "is not", "is", "(");
    if (!word) return subject;
    if (word === "(") return this.#parseFilters(start, this.#parseCall(start, subject));
    const call = this.parseFilterCall();
    if (word === "|")
      return this.#parseFilters(start, this.#createNode(start, { kind: "filter", subject, ...call }));
    // A test may take one argument without brackets: `n is divisibleby 3`.
    const next = tokens.peek();
    const isValue = next.kind === "operator" ? "[{".includes(next.text) : next.kind !== "end";
    const bare = tokens.peek(-1).text !== ")" && isValue && !["and", "or", "if", "else"].includes(next.text);
    if (bare) call.args.positional.push(this.#parsePostfix());
    const test = this.#createNode(start, { kind: "test", subject, ...call });
    return this.#parseFilters(
      start,
      word === "is" ? test : this.#createNode(start, { kind: "not", operand: test }),
    );
  }

  #parseCall(start: Token, callee: Expression): Expression {
    const args = this.#parseArguments();
    if (isLookupCall(callee)) args.positional = args.positional.map(withEmbeddedTemplates);
    return this.#createNode(start, { kind: "call", callee, args });
  }

  #parseArguments(): ArgumentList {
    const tokens = this.#tokens;
    const args: ArgumentList = { positional: [], named: [] };
    tokens.parseList(")", () => {
      if (tokens.accept("*")) args.morePositional = this.parseConditional();
      else if (tokens.accept("**")) args.moreNamed = this.parseConditional();
      else if (tokens.peek(1).text === "=") {
        const name = tokens.expectName();
        tokens.take();
        args.named.push([name, this.parseConditional()]);
      } else if (args.named.length > 0) tokens.fail("an argument without a name follows one with a name");
      else args.positional.push(this.parseConditional());
    });
    return args;
  }

  #parsePostfix(): Expression {
    const tokens = this.#tokens;
    const start = tokens.peek();
    for (let owner = this.#parsePrimary(); ;) {
      const operator = tokens.accept("[", "(", ".");
      if (!operator) return owner;
      if (operator === "(") owner = this.#parseCall(start, owner);
      else if (operator === "[") owner = this.#createNode(start, this.#parseSubscript(owner));
      else if (tokens.peek().kind === "number") {
        owner = this.#createNode(start, { kind: "item", owner, key: this.#parsePrimary() });
      } else owner = this.#createNode(start, { kind: "attribute", owner, name: tokens.expectName() });
    }
  }

  #parseSubscript(owner: Expression): Node {
    const tokens = this.#tokens;
    const bounds: (Expression | undefined)[] = [];
    do bounds.push([":", "]"].includes(tokens.peek().text) ? undefined : this.parseTuple());
    while (bounds.length < 3 && tokens.accept(":"));
    const key = bounds.length === 1 && (bounds[0] ?? tokens.failUnexpected("a key"));
    tokens.expect("]");
    return key ? { kind: "item", owner, key } : { kind: "slice", owner, bounds };
  }

  #parsePrimary(): Expression {
    const start = this.#tokens.peek();
    const value = this.#createNode(start, this.#parseAtom());
    return this.#strings.rendered && start.kind === "string" ? withEmbeddedTemplates(value) : value;
  }

  #parseAtom(): Node {
    const tokens = this.#tokens;
    const { kind, text } = tokens.peek();
    if (kind === "string") return { kind: "constant", value: this.#parseString() };
    if (kind === "number") return { kind: "constant", value: this.#parseNumber() };
    if (kind === "name") {
      tokens.take();
      return CONSTANTS.has(text) ? { kind: "constant", value: CONSTANTS.get(text) } : { kind, name: text };
    }
    if (tokens.accept("( )")) return { kind: "tuple", items: [] };
    if (tokens.accept("(")) {
      const inner = this.parseTuple();
      tokens.expect(")");
      return inner;
    }
    if (tokens.accept("["))
      return { kind: "list", items: tokens.parseList("]", () => this.parseConditional()) };
    if (!tokens.accept("{")) tokens.failUnexpected("a value");
    const entries = tokens.parseList("}", (): [Expression, Expression] => {
      const key = this.parseConditional();
      tokens.expect(":");
      return [key, this.parseConditional()];
    });
    return { kind: "dict", entries };
  }

  #parseString(): string {
    let text = "";
    while (this.#tokens.peek().kind === "string") text += this.#tokens.take().text.slice(1, -1);
    if (this.#strings.literalBackslashes) return text;
    return decodeEscapes(text.replace(/\\./gs, (pair) => (pair === "\\\n" ? "" : pair)));
  }

  #parseNumber(): unknown {
    const digits = this.#tokens.take().text.replaceAll("_", "");
    if (/^\d+[.e]/i.test(digits)) return toFloat(Number(digits));
    if (/^0+[1-9]/.test(digits) || Number.isNaN(Number(digits))) {
      this.#tokens.fail(`${digits} is not a number; quote it if it is a mode`);
    }
    return normalizeInteger(BigInt(digits));
  }
}

function withEmbeddedTemplates(node: Expression): Expression {
  if (node.kind === "list" || node.kind === "tuple")
    return { ...node, items: node.items.map(withEmbeddedTemplates) };
  if (node.kind === "dict") {
    return { ...node, entries: node.entries.map(([key, value]) => [key, withEmbeddedTemplates(value)]) };
  }
  const isTemplate = node.kind === "constant" && typeof node.value === "string" && /\{[{%#]/.test(node.value);
  return isTemplate ? { kind: "embedded", template: node.value as string, source: node.source } : node;
}
