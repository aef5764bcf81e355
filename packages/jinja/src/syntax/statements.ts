import type { Block, Expression, FilterCall, MacroDefinition, Statement, Tag, Target } from "./ast.ts";
import { ExpressionParser, type StringRules } from "./expressions.ts";
import type { Chunk } from "./lexer.ts";
import type { Tokens } from "./tokens.ts";

/** The statements inside a tag, and the tag that ends them. */
interface Section {
  body: Statement[];
  word: string;
  tokens: Tokens;
}

const parseValue = (tokens: Tokens): Expression => new ExpressionParser(tokens).parseConditional();
const parseValues = (tokens: Tokens): Expression => new ExpressionParser(tokens).parseTuple();

export class StatementParser {
  readonly blocks = new Map<string, Block>();
  readonly #chunks: Chunk[];
  readonly #printRules: StringRules;
  #next = 0;
  #openLoops = 0;

  constructor(chunks: Chunk[], printRules: StringRules) {
    this.#chunks = chunks;
    this.#printRules = printRules;
  }

  /** Parses statements up to a tag that starts with one of `endTags`, or to the end of the template. */
  parseStatements(endTags: string[] = []): Statement[] {
    const body: Statement[] = [];
    for (let chunk = this.#chunks[this.#next]; chunk; chunk = this.#chunks[this.#next]) {
      if (chunk.kind === "statement" && endTags.includes(chunk.tokens.peek().text)) break;
      this.#next++;
      if (chunk.kind === "text") {
        body.push(chunk);
        continue;
      }
      const { tokens } = chunk;
      const tag: Tag =
        chunk.kind === "print"
          ? { kind: "print", value: new ExpressionParser(tokens, this.#printRules).parseTuple() }
          : this.#parseTag(tokens.expectName(), tokens);
      tokens.expectEnd();
      body.push({ ...tag, line: tokens.line });
    }
    return body;
  }

  #parseSection(openingTag: Tokens, ...endTags: string[]): Section {
    openingTag.accept(":");
    openingTag.expectEnd();
    const body = this.parseStatements(endTags);
    const chunk = this.#chunks[this.#next++];
    if (chunk?.kind !== "statement") return openingTag.fail(`{% ${endTags.at(-1)} %} is missing`);
    return { body, word: chunk.tokens.expectName(), tokens: chunk.tokens };
  }

  #parseBody(openingTag: Tokens, endTag: string): Statement[] {
    const { body, tokens } = this.#parseSection(openingTag, endTag);
    tokens.expectEnd();
    return body;
  }

  #parseElse({ word, tokens }: Section, endTag: string): Statement[] {
    if (word === "else") return this.#parseBody(tokens, endTag);
    tokens.expectEnd();
    return [];
  }

  #parseTag(word: string, tokens: Tokens): Tag {
    switch (word) {
      case "if":
        return this.#parseIf(tokens);
      case "for":
        return this.#parseFor(tokens);
      case "break":
      case "continue":
        return this.#openLoops > 0 ? { kind: word } : tokens.fail(`{% ${word} %} is outside a loop`);
      case "do":
      case "print":
        return { kind: word, value: parseValues(tokens) };
      case "set": {
        const target = parseTarget(tokens);
        if (tokens.accept("=")) return { kind: "set", target, value: parseValues(tokens) };
        const filters = tokens.accept("|") ? parseFilters(tokens) : [];
        return { kind: "capture", target, filters, body: this.#parseBody(tokens, "endset") };
      }
      case "filter":
        return { kind: "capture", filters: parseFilters(tokens), body: this.#parseBody(tokens, "endfilter") };
      case "with":
        return { kind: "with", bindings: parseBindings(tokens), body: this.#parseBody(tokens, "endwith") };
      case "autoescape":
        // Ansible accepts this statement but escapes nothing.
        parseValue(tokens);
        return { kind: "with", bindings: [], body: this.#parseBody(tokens, "endautoescape") };
      case "macro":
        return {
          kind: "macro",
          macro: this.#parseMacro(tokens.expectName(), parseParameters(tokens), tokens, "endmacro"),
        };
      case "call": {
        const parameters = tokens.peek().text === "(" ? parseParameters(tokens) : [];
        const call = parseValue(tokens);
        if (call.kind !== "call") return tokens.fail("{% call %} needs a call of a macro");
        return { kind: "call", call, caller: this.#parseMacro("caller", parameters, tokens, "endcall") };
      }
      case "block":
        return this.#parseBlock(tokens);
      case "extends":
        return { kind: "extends", file: parseValue(tokens) };
      case "include": {
        const [file, ignoreMissing] = [parseValue(tokens), Boolean(tokens.accept("ignore missing"))];
        return { kind: "include", file, ignoreMissing, withContext: parseContextModifier(tokens) ?? true };
      }
      case "import":
      case "from":
        return parseImport(word, tokens);
      default:
        return tokens.fail(
          /^(end|else$|elif$)/.test(word)
            ? `{% ${word} %} does not match an open statement`
            : `there is no statement named "${word}"`,
        );
    }
  }

  #parseIf(openingTag: Tokens): Tag {
    const branches: { test: Expression; body: Statement[] }[] = [];
    for (let tokens = openingTag; ;) {
      const test = parseValues(tokens);
      const section = this.#parseSection(tokens, "elif", "else", "endif");
      branches.push({ test, body: section.body });
      if (section.word !== "elif")
        return { kind: "if", branches, otherwise: this.#parseElse(section, "endif") };
      tokens = section.tokens;
    }
  }

  #parseFor(tokens: Tokens): Tag {
    const target = parseTarget(tokens);
    tokens.expect("in");
    const parser = new ExpressionParser(tokens);
    const items = parser.parseTuple(() => parser.parseOr());
    const test = tokens.accept("if") && parseValue(tokens);
    const recursive = Boolean(tokens.accept("recursive"));
    this.#openLoops++;
    const section = this.#parseSection(tokens, "else", "endfor");
    this.#openLoops--;
    const fallback = this.#parseElse(section, "endfor");
    return { kind: "for", target, items, test, recursive, body: section.body, otherwise: fallback };
  }

  #parseMacro(
    name: string,
    parameters: MacroDefinition["parameters"],
    tokens: Tokens,
    endTag: string,
  ): MacroDefinition {
    const start = this.#next;
    const body = this.#parseBody(tokens, endTag);
    const mentions = (word: string): boolean =>
      this.#chunks
        .slice(start, this.#next)
        .some((chunk) => chunk.kind !== "text" && chunk.tokens.includes(word));
    return {
      name,
      parameters,
      body,
      catchesPositional: mentions("varargs"),
      catchesNamed: mentions("kwargs"),
    };
  }

  #parseBlock(tokens: Tokens): Block {
    const name = tokens.expectName();
    const [scoped, required] = [Boolean(tokens.accept("scoped")), Boolean(tokens.accept("required"))];
    const end = this.#parseSection(tokens, "endblock");
    end.tokens.accept(name);
    end.tokens.expectEnd();
    if (this.blocks.has(name)) tokens.fail(`the block "${name}" is defined twice`);
    const block: Block = { kind: "block", name, scoped, required, body: end.body };
    this.blocks.set(name, block);
    return block;
  }
}

function parseTarget(tokens: Tokens): Target {
  const one = (): Target => {
    if (tokens.accept("(")) {
      const inner = parseTarget(tokens);
      tokens.expect(")");
      return inner;
    }
    const name = tokens.expectName();
    return tokens.accept(".") ? { namespace: name, attribute: tokens.expectName() } : name;
  };
  const first = one();
  if (tokens.peek().text !== ",") return first;
  const targets = [first];
  while (tokens.accept(",") && !["in", "=", ")"].includes(tokens.peek().text)) targets.push(one());
  return targets;
}

function parseFilters(tokens: Tokens): FilterCall[] {
  const filters: FilterCall[] = [];
  do filters.push(new ExpressionParser(tokens).parseFilterCall());
  while (tokens.accept("|"));
  return filters;
}

function parseBindings(tokens: Tokens): [Target, Expression][] {
  const bindings: [Target, Expression][] = [];
  while (tokens.peek().kind !== "end") {
    if (bindings.length > 0) tokens.expect(",");
    const target = parseTarget(tokens);
    tokens.expect("=");
    bindings.push([target, parseValue(tokens)]);
  }
  return bindings;
}

function parseParameters(tokens: Tokens): MacroDefinition["parameters"] {
  tokens.expect("(");
  return tokens.parseList(")", () => ({
    name: tokens.expectName(),
    fallback: tokens.accept("=") && parseValue(tokens),
  }));
}

function parseContextModifier(tokens: Tokens): boolean | undefined {
  const words = tokens.accept("with context", "without context");
  return words && words === "with context";
}

function parseImport(word: "import" | "from", tokens: Tokens): Tag {
  const file = parseValue(tokens);
  tokens.expect(word === "import" ? "as" : "import");
  if (word === "import")
    return {
      kind: "import",
      file,
      names: tokens.expectName(),
      withContext: parseContextModifier(tokens) ?? false,
    };
  const names: [string, string][] = [];
  do {
    const name = tokens.expectName();
    names.push([name, tokens.accept("as") ? tokens.expectName() : name]);
  } while (tokens.accept(",") && tokens.peek(1).text !== "context");
  return { kind: "import", file, names, withContext: parseContextModifier(tokens) ?? false };
}
