// Large inventories are generated, and use a small part of YAML. Reading that part line by line is
// many times quicker than building a syntax tree.

import { parsePlainScalar } from "#jinja/formats/yaml-scalars";
import type { Mapping } from "./values.ts";

const QUOTED = String.raw`"[^"\\]*"|'[^']*'`;
/** Starts with no indicator, and holds no ": " or " #". */
const PLAIN = String.raw`[\p{L}\p{N}_/.~+](?:[^\s:]|:(?=\S)| +(?=[^\s#]))*`;
const COMMENT = "(?: +#.*| *)$";
const PAIR = new RegExp(
  String.raw`^ *(${QUOTED}|${PLAIN}):(?: +(${QUOTED}|${PLAIN}|\{\}|\[[\w., -]*\]))?${COMMENT}`,
  "u",
);
const ITEM = new RegExp(`^ *- +(${QUOTED}|${PLAIN})${COMMENT}`, "u");
const FLOW_ITEM = /^\w[\w.-]*$/;
/** Keys that an object would reorder or hide, or that have a meaning of their own. */
const SPECIAL_KEY = /^(?:\d+$|__|\.\.\.)/;
const MAX_DEPTH = 100;

interface Block {
  readonly indent: number;
  readonly value: Mapping | unknown[];
}

/** Nested mappings, and lists of one-line scalars. Undefined for anything else, valid or not. */
export function parseSimpleYaml(text: string): Mapping | undefined {
  const root: Mapping = {};
  const blocks: Block[] = [{ indent: 0, value: root }];
  /** The last line, if it was a key with no value. */
  let pendingKey: { mapping: Mapping; key: string; indent: number } | undefined;
  for (const line of text.replace(/^((?:#.*\n|\n)*)--- *\n/, "$1").split("\n")) {
    const indent = line.search(/[^ ]/);
    if (indent < 0 || line[indent] === "#") continue;
    const isItem = line[indent] === "-";
    if (pendingKey && (indent > pendingKey.indent || (isItem && indent === pendingKey.indent))) {
      const value = isItem ? [] : {};
      pendingKey.mapping[pendingKey.key] = value;
      blocks.push({ indent, value });
    }
    pendingKey = undefined;
    const parent = findEnclosingBlock(blocks, indent, isItem);
    const match = (isItem ? ITEM : PAIR).exec(line);
    if (!parent || !match || blocks.length > MAX_DEPTH) return undefined;
    const first = match[1] as string;
    const second = match[2];
    if (Array.isArray(parent)) {
      parent.push(parseScalar(first));
      continue;
    }
    const key = parseScalar(first);
    const value = second === undefined ? null : parseInlineValue(second);
    const isAsWritten = (key === first && !first.endsWith(" ")) || /^["']/.test(first);
    if (typeof key !== "string" || !isAsWritten || SPECIAL_KEY.test(key)) return undefined;
    if (value === undefined || Object.hasOwn(parent, key)) return undefined;
    parent[key] = value;
    if (second === undefined) pendingKey = { mapping: parent, key, indent };
  }
  return Object.keys(root).length > 0 ? root : undefined;
}

/** Pops the blocks that end before a line at `indent`, and returns the block that contains the line. */
function findEnclosingBlock(blocks: Block[], indent: number, isItem: boolean): Block["value"] | undefined {
  for (let block = blocks.at(-1); block && block.indent >= indent; block = blocks.at(-1)) {
    if (block.indent === indent && Array.isArray(block.value) === isItem) return block.value;
    blocks.pop();
  }
  return undefined;
}

function parseInlineValue(text: string): unknown {
  if (text === "{}") return {};
  if (text[0] !== "[") return parseScalar(text);
  const items =
    text === "[]"
      ? []
      : text
          .slice(1, -1)
          .split(",")
          .map((item) => item.trim());
  return items.every((item) => FLOW_ITEM.test(item)) ? items.map(parsePlainScalar) : undefined;
}

function parseScalar(text: string): unknown {
  return text[0] === '"' || text[0] === "'" ? text.slice(1, -1) : parsePlainScalar(text);
}
