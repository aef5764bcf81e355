import { decodeEscapes } from "#jinja/values/escapes";
import { decodeText } from "../../../files/text.ts";
import { type FileOptions, renderFile } from "../../../templating/render.ts";
import { throwBadArguments } from "../../arguments/parse.ts";
import { ArgumentReader } from "../../arguments/reader.ts";
import type { BuiltinAction } from "../../model/call.ts";
import type { Content, CopyAction } from "../../model/copy-action.ts";
import { beginInstall, handleProbeOutcome, INSTALL_PARAMETERS } from "./install.ts";
import { findRegularFile, toFileUses } from "./sources.ts";

const DELIMITER_OPTIONS = {
  block_start_string: "blockStartString",
  block_end_string: "blockEndString",
  variable_start_string: "variableStartString",
  variable_end_string: "variableEndString",
  comment_start_string: "commentStartString",
  comment_end_string: "commentEndString",
} as const;

export const template: BuiltinAction<CopyAction> = {
  parameters: [
    ...["src", ...INSTALL_PARAMETERS, ...Object.keys(DELIMITER_OPTIONS)],
    ...["trim_blocks", "lstrip_blocks", "newline_sequence", "output_encoding", "decrypt", "local_follow"],
  ],
  requiredArguments: [["src"], ["dest"]],
  listFileUses: ({ src }) => toFileUses(src, "templates"),
  begin(call) {
    const { args, options, files, scope } = call;
    const path = findRegularFile(options.getString("src") ?? "", "templates", call);
    const { name, mode, encrypted } = files.getPayload(path);
    const text = renderFile(decodeText(files.read(path), path), scope, buildTemplateOptions(path, options));
    const source = { name, ...encodeContent(text, options.getString("output_encoding") || "utf-8") };
    const resolvedOptions = args.mode === "preserve" ? new ArgumentReader({ ...args, mode }) : options;
    return beginInstall(source, { ...call, options: resolvedOptions }, Boolean(encrypted));
  },
  handleOutcome: handleProbeOutcome,
};

function buildTemplateOptions(path: string, options: ArgumentReader): FileOptions {
  const newlineSequence = decodeEscapes(options.getString("newline_sequence") ?? "\n");
  if (!/^(\n|\r|\r\n)$/.test(newlineSequence))
    throwBadArguments("newline_sequence must be \\n, \\r or \\r\\n");
  const markers = Object.entries(DELIMITER_OPTIONS).filter(([name]) => options.getString(name));
  return {
    path,
    name: options.getString("src"),
    destination: options.getString("dest"),
    trimBlocks: options.getBoolean("trim_blocks", true),
    lstripBlocks: options.getBoolean("lstrip_blocks", false),
    newlineSequence,
    ...Object.fromEntries(markers.map(([name, option]) => [option, options.getString(name)])),
  };
}

function encodeContent(text: string, encoding: string): Content {
  const name = encoding.toLowerCase().replace(/[-_]/g, "");
  if (name === "utf8") return { content: text };
  if (name === "utf8sig") return { content: `\uFEFF${text}` };
  return { content: encodeText(name, text, encoding).toString("base64"), encoding: "base64" };
}

function encodeText(name: string, text: string, encoding: string): Buffer {
  if (name === "utf16") return Buffer.from(`\uFEFF${text}`, "utf16le");
  if (name === "utf16le") return Buffer.from(text, "utf16le");
  if (name === "utf16be") return Buffer.from(text, "utf16le").swap16();
  const table = buildSingleByteTable(name, encoding);
  return Buffer.from(
    Array.from(
      text,
      (char) => table.get(char) ?? throwBadArguments(`the template has a character that ${encoding} lacks`),
    ),
  );
}

/** Maps characters to bytes by inverting a `TextDecoder`, because Node has no encoder for most encodings. */
function buildSingleByteTable(name: string, encoding: string): Map<string, number> {
  const bytes = Buffer.from(Array.from({ length: name === "ascii" ? 128 : 256 }, (_, byte) => byte));
  const label = /^(windows|cp)(125\d)$|^iso8859(\d+)$|^koi8([ru])$/.exec(name);
  let characters = bytes.toString("latin1");
  if (!/^(ascii|latin1|iso88591)$/.test(name)) {
    if (!label)
      throwBadArguments(`output_encoding cannot be ${encoding}; use UTF-8, UTF-16 or a single-byte encoding`);
    const [, , page, part, koi] = label;
    characters = new TextDecoder(page ? `cp${page}` : part ? `iso-8859-${part}` : `koi8-${koi}`).decode(
      bytes,
    );
  }
  return new Map(Array.from(characters, (char, byte) => [char, byte]));
}
