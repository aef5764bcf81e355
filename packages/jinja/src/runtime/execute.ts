// Runs a template's statements.

import { getItem } from "../python/members.ts";
import type { Block, Expression, ForLoop, MacroDefinition, Statement, Target } from "../syntax/ast.ts";
import { toBoolean, toList, toText } from "../values/conversion.ts";
import { PyFunction, requireDefined, throwTemplateError } from "../values/types.ts";
import { applyFilter, evaluateCall, evaluateNode } from "./evaluate.ts";
import { type Document, Frame, type Runtime, type Source } from "./frame.ts";
import { Namespace } from "./globals.ts";
import { Loop, Macro, Module } from "./objects.ts";
import { Output } from "./output.ts";

type Jump = "break" | "continue" | undefined;

/** Executes `source` and returns the value of its output. */
export function executeTemplate(source: Source, runtime: Runtime): unknown {
  const output = new Output();
  runDocument({ runtime, source, blocks: new Map(), hasContext: true }, output);
  return output.value;
}

/** Executes `document` and returns its top-level frame. `outer` is the frame of the including template. */
function runDocument(document: Document, output: Output, outer?: Frame): Frame {
  const top = new Frame(document, outer);
  const extended = new Set<string | undefined>();
  for (let source: Source | undefined = document.source; source; source = document.parent) {
    if (extended.has(source.path)) throwTemplateError(`${source.path} extends itself`);
    extended.add(source.path);
    [document.source, document.parent] = [source, undefined];
    for (const [name, block] of source.template.blocks) {
      document.blocks.set(name, [...(document.blocks.get(name) ?? []), block]);
    }
    if (document.blocks.size > 0)
      top.names.set("self", new Module((name) => createBlockFunction(name, 0, top)));
    runStatements(source.template.body, top, output);
  }
  return top;
}

function runStatements(body: Statement[], frame: Frame, output: Output): Jump {
  for (const statement of body) {
    const { runtime, source, parent } = frame.document;
    if (source.path) runtime.setLocation(source.path, statement.line);
    if (parent && frame === frame.top && ["text", "print", "block"].includes(statement.kind)) continue;
    const jump = runStatement(statement, frame, output);
    if (jump) return jump;
  }
  return undefined;
}

function captureOutput(body: Statement[], frame: Frame): unknown {
  const output = new Output();
  runStatements(body, frame, output);
  return output.value;
}

function evaluateTag(node: Expression, frame: Frame): unknown {
  return frame.document.runtime.trackExpression(node.source, () => evaluateNode(node, frame));
}

function runStatement(statement: Statement, frame: Frame, output: Output): Jump {
  const { document } = frame;
  switch (statement.kind) {
    case "text":
      output.write(statement.text);
      break;
    case "print":
      output.write(evaluateTag(statement.value, frame));
      break;
    case "do":
      requireDefined(evaluateTag(statement.value, frame));
      break;
    case "if": {
      const branch = statement.branches.find(({ test }) => toBoolean(evaluateTag(test, frame)));
      return runStatements(branch?.body ?? statement.otherwise, frame, output);
    }
    case "for":
      return runLoop(statement, evaluateTag(statement.items, frame), frame, output, 0);
    case "break":
    case "continue":
      return statement.kind;
    case "set":
      assignTarget(statement.target, evaluateTag(statement.value, frame), frame);
      break;
    case "capture": {
      const text = captureOutput(statement.body, frame.createChild());
      const value = statement.filters.reduce((subject, filter) => applyFilter(filter, subject, frame), text);
      if (statement.target) assignTarget(statement.target, value, frame);
      else output.write(value);
      break;
    }
    case "with": {
      const inner = frame.createChild();
      for (const [target, value] of statement.bindings)
        assignTarget(target, evaluateTag(value, frame), inner);
      return runStatements(statement.body, inner, output);
    }
    case "macro":
      frame.names.set(statement.macro.name, createMacro(statement.macro, frame));
      break;
    case "call":
      output.write(evaluateCall(statement.call, frame, { caller: createMacro(statement.caller, frame) }));
      break;
    case "block":
      runBlock(statement.name, 0, statement.scoped ? frame : frame.top, output);
      break;
    case "extends":
      if (document.parent) throwTemplateError("a template can extend only one other");
      document.parent = loadTemplate(statement.file, frame);
      break;
    case "include": {
      const source = loadTemplate(statement.file, frame, statement.ignoreMissing);
      if (source) runIncludedTemplate(source, statement.withContext, frame, output);
      break;
    }
    case "import": {
      const source = loadTemplate(statement.file, frame) as Source;
      const { names } = runIncludedTemplate(source, statement.withContext, frame, new Output());
      const module = new Module((name) => names.get(name));
      if (typeof statement.names === "string") frame.names.set(statement.names, module);
      else
        for (const [name, alias] of statement.names)
          frame.names.set(alias, getItem(module, name, source.path));
    }
  }
  return undefined;
}

function assignTarget(target: Target, value: unknown, frame: Frame): void {
  if (typeof target === "string") frame.names.set(target, value);
  else if (Array.isArray(target)) {
    const parts = toList(value);
    if (parts.length !== target.length)
      throwTemplateError(`cannot unpack ${parts.length} values into ${target.length} names`);
    for (const [index, part] of target.entries()) assignTarget(part, parts[index], frame);
  } else {
    const namespace = frame.get(target.namespace);
    if (!(namespace instanceof Namespace))
      throwTemplateError(`'${target.namespace}' is not a namespace(), so it cannot be set`);
    namespace.attributes.set(target.attribute, value);
  }
}

function runLoop(statement: ForLoop, iterable: unknown, frame: Frame, output: Output, depth: number): Jump {
  const { target, test, body } = statement;
  const createItemFrame = (item: unknown): Frame => {
    const inner = frame.createChild();
    assignTarget(target, item, inner);
    return inner;
  };
  const items = test
    ? toList(iterable).filter((item) => toBoolean(evaluateTag(test, createItemFrame(item))))
    : toList(iterable);
  if (items.length === 0) return runStatements(statement.otherwise, frame.createChild(), output);
  const recurse = (deeper: unknown): unknown => {
    const nested = new Output();
    runLoop(statement, deeper, frame, nested, depth + 1);
    return nested.value;
  };
  const loop = new Loop(items, depth, statement.recursive ? recurse : undefined);
  for (; loop.index < items.length; loop.index++) {
    const inner = createItemFrame(items[loop.index]);
    inner.names.set("loop", loop);
    if (runStatements(body, inner, output) === "break") break;
  }
  return undefined;
}

function createMacro(definition: MacroDefinition, definitionFrame: Frame): Macro {
  return new Macro(definition, definitionFrame, (frame) => captureOutput(definition.body, frame));
}

/** `level` is the index in the inheritance chain. Each `super()` adds one. */
function runBlock(name: string, level: number, frame: Frame, output: Output): void {
  const block = frame.document.blocks.get(name)?.[level] as Block;
  if (block.required && level === 0)
    throwTemplateError(`the block "${name}" is required, and no template fills it`);
  const inherited = createBlockFunction(name, level + 1, frame);
  runStatements(block.body, frame.createChild(inherited && [["super", inherited]]), output);
}

function createBlockFunction(name: string, level: number, frame: Frame): PyFunction | undefined {
  if (!frame.document.blocks.get(name)?.[level]) return undefined;
  return new PyFunction(() => {
    const output = new Output();
    runBlock(name, level, frame, output);
    return output.value;
  });
}

function loadTemplate(file: Expression, frame: Frame, optional = false): Source | undefined {
  const { runtime, source } = frame.document;
  const names = [requireDefined(evaluateTag(file, frame))].flat().map(toText);
  return (
    runtime.load(names, source) ??
    (optional ? undefined : throwTemplateError(`there is no template named ${names.join(" or ")}`))
  );
}

function runIncludedTemplate(source: Source, withContext: boolean, frame: Frame, output: Output): Frame {
  const { runtime, hasContext } = frame.document;
  const document = { runtime, source, blocks: new Map(), hasContext: withContext && hasContext };
  return runDocument(document, output, withContext ? frame : undefined);
}
