import { StringDecoder } from "node:string_decoder";
import type { OutputChunk } from "#controller/api/reports";
import { getColours } from "../terminal/colours.ts";
import { writeOutput } from "../terminal/output.ts";
import { sanitizeLine, sanitizeText } from "../terminal/sanitize.ts";

/** A job that never prints a newline must not fill this process's memory. */
const MAX_LINE_LENGTH = 2 ** 16;

interface PartialLine extends Omit<OutputChunk, "bytes"> {
  decoder: StringDecoder;
  text: string;
}

export interface HostLines extends Omit<OutputChunk, "bytes"> {
  lines: string[];
}

/** Splits many hosts' interleaved output into complete lines. */
export async function* splitHostLines(chunks: AsyncIterable<OutputChunk>): AsyncIterable<HostLines> {
  const partialLines = new Map<string, PartialLine>();
  try {
    for await (const { host, stream, bytes } of chunks) {
      const key = `${stream} ${host}`;
      const rest = partialLines.get(key) ?? { host, stream, decoder: new StringDecoder(), text: "" };
      const lines = (rest.text + rest.decoder.write(bytes)).split(/\r?\n/);
      rest.text = lines.pop() ?? "";
      if (rest.text.length > MAX_LINE_LENGTH) {
        lines.push(rest.text);
        rest.text = "";
      }
      if (bytes.at(-1) === 0x0a) partialLines.delete(key);
      else partialLines.set(key, rest);
      if (lines.length > 0) yield { host, stream, lines };
    }
  } finally {
    for (const { host, stream, decoder, text } of partialLines.values()) {
      const last = text + decoder.end();
      if (last) yield { host, stream, lines: [last] };
    }
  }
}

/** Prints each line after its host's name. The stream `main` goes to stdout, and the other to stderr. */
export async function printHostLines(
  chunks: AsyncIterable<OutputChunk>,
  main: OutputChunk["stream"] = "stdout",
): Promise<void> {
  for await (const { host, stream, lines } of splitHostLines(chunks)) {
    const target = stream === main ? process.stdout : process.stderr;
    const { cyan, red } = getColours(target);
    const prefix = (stream === "stdout" ? cyan : red)(`${sanitizeLine(host)} |`);
    await writeOutput(lines.map((line) => `${prefix} ${sanitizeText(line)}\n`).join(""), target);
  }
}
