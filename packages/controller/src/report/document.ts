import { escapeHtml } from "#core/text/html";

/** One element of a report, independent of the output format. All strings are unescaped text. */
export type Block =
  { heading: string } | { paragraph: string } | { output: string } | { columns: string[]; rows: string[][] };

const STYLE = `body{font:15px/1.5 system-ui,sans-serif;max-width:60rem;margin:2rem auto;padding:0 1rem;color-scheme:light dark}
h2{margin-top:2rem}table{border-collapse:collapse}th,td{padding:.25rem 1.5rem .25rem 0;text-align:left;vertical-align:top;border-bottom:1px solid #8884;overflow-wrap:anywhere}
pre{background:#8882;padding:.75rem;white-space:pre-wrap;overflow-wrap:anywhere}`;

/** A report may be printed to a terminal, which would interpret control characters. */
const replaceControlCharacters = (text: string): string =>
  text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, "\uFFFD");

export function renderHtml(title: string, blocks: Block[]): string {
  const renderElement = (name: string, text: string): string =>
    `<${name}>${escapeHtml(replaceControlCharacters(text))}</${name}>`;
  const renderRow = (name: string, cells: string[]): string =>
    `<tr>${cells.map((cell) => renderElement(name, cell)).join("")}</tr>`;
  const body = blocks.map((block) => {
    if ("heading" in block) return renderElement("h2", block.heading);
    if ("paragraph" in block) return renderElement("p", block.paragraph);
    if ("output" in block) return renderElement("pre", block.output);
    return [
      "<table>",
      renderRow("th", block.columns),
      ...block.rows.map((cells) => renderRow("td", cells)),
      "</table>",
    ].join("\n");
  });
  return [
    '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
    `<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">`,
    '<meta name="viewport" content="width=device-width">',
    renderElement("title", title),
    `<style>${STYLE}</style>`,
    renderElement("h1", title),
    ...body,
    "</html>\n",
  ].join("\n");
}

export function renderMarkdown(title: string, blocks: Block[]): string {
  const escapeInline = (text: string): string =>
    replaceControlCharacters(text)
      .replace(/\s+/g, " ")
      .replace(/[\\`*_[\]<>|&~#@]|:(?=\/\/)/g, "\\$&");
  const renderRow = (cells: string[]): string => `| ${cells.map(escapeInline).join(" | ")} |`;
  const body = blocks.map((block) => {
    if ("heading" in block) return `## ${escapeInline(block.heading)}`;
    if ("paragraph" in block) return escapeInline(block.paragraph);
    // Unlike a fence, an indented block cannot be closed by what is in it.
    if ("output" in block) return replaceControlCharacters(block.output).replace(/^/gm, "    ");
    return [block.columns, block.columns.map(() => "---"), ...block.rows].map(renderRow).join("\n");
  });
  return `${[`# ${escapeInline(title)}`, ...body].join("\n\n")}\n`;
}
