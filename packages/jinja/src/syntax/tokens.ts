import { HostwaveError } from "#core/errors";

export interface Token {
  kind: "name" | "number" | "string" | "operator" | "end";
  text: string;
  start: number;
}

const KINDS = ["name", "number", "string", "operator"] as const;
const TOKEN = new RegExp(
  [
    String.raw`([\p{ID_Start}_]\p{ID_Continue}*)`,
    // After a dot, as in `item.0.1`, digits are an index and have no fraction.
    String.raw`((?<=\.)\d+|0[xob][\da-f_]+|\d[\d_]*(?:\.\d[\d_]*)?(?:e[+-]?\d+)?)`,
    String.raw`('[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*")`,
    String.raw`(\*\*|//|[=!<>]=|[-+*/%~<>=|.,:()[\]{}])`,
  ].join("|"),
  "isuy",
);

export class TemplateSyntaxError extends HostwaveError {
  readonly line: number;

  constructor(message: string, line: number) {
    super("template_syntax", message);
    this.line = line;
  }
}

/** The delimiter that ends a tag. `pattern` is sticky. */
export interface EndDelimiter {
  text: string;
  pattern: RegExp;
}

/** The tokens of one tag, or of a bare expression when there is no `closer`. */
export class Tokens {
  readonly #source: string;
  readonly #tokens: Token[] = [];
  readonly #end: Token;
  #next = 0;
  readonly line: number;
  /** Where the text after the tag begins. */
  readonly endOffset: number;

  constructor(source: string, from = 0, line = 1, closer?: EndDelimiter) {
    this.#source = source;
    this.line = line;
    let depth = 0;
    for (let start = from; ;) {
      const closed = closer && depth <= 0 ? matchAt(closer.pattern, source, start) : null;
      if (closed || start === source.length) {
        if (closer && !closed) this.fail(`a "${closer.text}" is missing`);
        this.#end = { kind: "end", text: "", start };
        this.endOffset = start + (closed?.[0].length ?? 0);
        return;
      }
      if (/\s/.test(source.charAt(start))) {
        start++;
        continue;
      }
      const match = matchAt(TOKEN, source, start) ?? this.fail(`unexpected ${source.charAt(start)}`);
      const [text] = match;
      const kind = KINDS[match.indexOf(text, 1) - 1] as Token["kind"];
      if (kind === "operator") depth += Number("([{".includes(text)) - Number(")]}".includes(text));
      this.#tokens.push({ kind, text, start });
      start += text.length;
    }
  }

  peek(ahead = 0): Token {
    return this.#tokens[this.#next + ahead] ?? this.#end;
  }

  includes(word: string): boolean {
    return this.#tokens.some(({ text }) => text === word);
  }

  take(): Token {
    const token = this.peek();
    this.#next++;
    return token;
  }

  /**
   * Consumes and returns the first of `choices` that matches. A choice may be several words, such as "not
   * in".
   */
  accept<Text extends string>(...choices: Text[]): Text | undefined {
    const found = choices.find((text) =>
      text.split(" ").every((word, index) => this.peek(index).text === word),
    );
    if (found) this.#next += found.split(" ").length;
    return found;
  }

  expect(text: string): void {
    if (!this.accept(text)) this.failUnexpected(`"${text}"`);
  }

  expectName(): string {
    return this.peek().kind === "name" ? this.take().text : this.failUnexpected("a name");
  }

  expectEnd(): void {
    if (this.peek().kind !== "end") this.failUnexpected("the end of the expression");
  }

  /** Items with commas between them, up to and including `closer`. */
  parseList<Item>(closer: string, item: () => Item): Item[] {
    const items: Item[] = [];
    while (!this.accept(closer)) {
      items.push(item());
      if (!this.accept(",") && this.peek().text !== closer) this.failUnexpected(`"," or "${closer}"`);
    }
    return items;
  }

  /** The source from `token` up to the next one to be taken. */
  getSourceSince(token: Token): string {
    return this.#source.slice(token.start, this.peek().start).trimEnd();
  }

  failUnexpected(expected: string): never {
    const { text } = this.peek();
    return this.fail(`expected ${expected}, found ${text ? `"${text}"` : "the end"}`);
  }

  fail(message: string): never {
    throw new TemplateSyntaxError(message, this.line);
  }
}

export function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}
