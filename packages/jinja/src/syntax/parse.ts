import { LRUCache } from "lru-cache";
import type { Template } from "./ast.ts";
import { ExpressionParser } from "./expressions.ts";
import { tokenizeTemplate } from "./lexer.ts";
import { HEADER, readHeader, resolveSyntax, type Syntax } from "./options.ts";
import { StatementParser } from "./statements.ts";
import { TemplateSyntaxError, Tokens } from "./tokens.ts";

/** `inline` is for arguments and variables, `file` for template files, `expression` for keywords such as `when`. */
export type Dialect = "inline" | "file" | "expression";

/** A syntax tree with its lexer options, which included templates inherit. */
export type ParsedTemplate = Template & { syntax: Syntax };

const MUTATING_METHOD = /\b(append|extend|insert|pop|remove|clear|sort|reverse)\b['"\]\s]*\(/;

let cache: LRUCache<string, ParsedTemplate> | undefined;

/** A bare expression becomes a template that prints it. Throws a `TemplateSyntaxError`. */
export function parseSource(source: string, dialect: Dialect, options?: Partial<Syntax>): ParsedTemplate {
  cache ??= new LRUCache({ max: 10_000, maxSize: 4_000_000, sizeCalculation: (_, key) => key.length });
  const key = `${dialect}${options ? JSON.stringify(resolveSyntax(options)) : ""}:${source}`;
  let template = cache.get(key);
  if (!template) {
    const read = dialect === "expression" ? parseExpression(source) : parseTemplate(source, dialect, options);
    template = { ...read, mutates: MUTATING_METHOD.test(source) };
    cache.set(key, template);
  }
  return template;
}

function parseExpression(source: string): Omit<ParsedTemplate, "mutates"> {
  const tokens = new Tokens(source);
  const value = new ExpressionParser(tokens, { rendered: true }).parseTuple();
  tokens.expectEnd();
  return { body: [{ kind: "print", value, line: 1 }], blocks: new Map(), syntax: resolveSyntax() };
}

function parseTemplate(
  source: string,
  dialect: Dialect,
  options?: Partial<Syntax>,
): Omit<ParsedTemplate, "mutates"> {
  const hasHeader = source.startsWith(HEADER);
  const start = hasHeader ? source.indexOf("\n") + 1 : 0;
  if (hasHeader && start === 0) throw new TemplateSyntaxError(`nothing follows the ${HEADER} line`, 1);
  const syntax = resolveSyntax({ ...options, ...(hasHeader && readHeader(source.slice(0, start))) });
  const chunks = tokenizeTemplate(source.slice(start), syntax, hasHeader ? 2 : 1);
  const parser = new StatementParser(chunks, { literalBackslashes: dialect === "inline" });
  return { body: parser.parseStatements(), blocks: parser.blocks, syntax };
}
