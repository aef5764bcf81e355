// biome-ignore-all lint/suspicious/noControlCharactersInRegex: finding them is this module's job

interface TextStyle {
  /** One of the eight ANSI colours. The theme gives each a shade that can be read. */
  colour?: number;
  bold?: boolean;
  italic?: boolean;
  underline?: boolean;
}

export interface Span extends TextStyle {
  text: string;
}

/** A control sequence, a command to the terminal such as a title or a link, or a short escape. */
const ESCAPE = /\x1b(?:\[([0-?]*)[ -/]*([@-~])|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-Z\\^-~])/g;
/** Control characters, and the marks that reorder text. */
const UNPRINTABLE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/**
 * Splits output into styled text. Only colour and emphasis are honoured: backgrounds, concealing
 * and cursor moves are dropped, so that a host cannot hide what it printed.
 */
export function parseAnsi(output: string): Span[] {
  const spans: Span[] = [];
  let style: TextStyle = {};
  let start = 0;
  const appendSpan = (end: number): void => {
    const text = output.slice(start, end).replace(/\r\n?/g, "\n").replace(UNPRINTABLE, "\ufffd");
    if (text !== "") spans.push({ ...style, text });
  };
  for (const match of output.matchAll(ESCAPE)) {
    appendSpan(match.index);
    start = match.index + match[0].length;
    if (match[2] === "m") style = applyStyleCodes(style, (match[1] ?? "").split(";").map(Number));
  }
  appendSpan(output.length);
  return spans;
}

const SWITCHES: Record<number, TextStyle> = {
  1: { bold: true },
  3: { italic: true },
  4: { underline: true },
  22: { bold: false },
  23: { italic: false },
  24: { underline: false },
  39: { colour: undefined },
};

function applyStyleCodes(from: TextStyle, codes: number[]): TextStyle {
  let style = from;
  for (let position = 0; position < codes.length; position++) {
    const code = codes[position] ?? 0;
    if (code === 0) style = {};
    else if ((code >= 30 && code <= 37) || (code >= 90 && code <= 97))
      style = { ...style, colour: code % 10 };
    else if (code === 38 || code === 48) {
      const values = codes.slice(position + 2, position + (codes[position + 1] === 5 ? 3 : 5));
      if (code === 38) style = { ...style, colour: findNearestColour(values) };
      position += 1 + values.length;
    } else style = { ...style, ...SWITCHES[code] };
  }
  return style;
}

/** Takes an index of the 256-colour palette, or red, green and blue. */
function findNearestColour(values: number[]): number | undefined {
  const [index = 0] = values;
  if (values.length === 1 && index < 16) return index % 8;
  if (values.length === 1 && index >= 232) return undefined;
  const channels =
    values.length === 1 ? [36, 6, 1].map((unit) => Math.floor((index - 16) / unit) % 6) : values;
  const strongest = Math.max(...channels);
  // ANSI numbers its colours by bits: 1 for red, 2 for green, 4 for blue.
  return channels.reduce((colour, channel, bit) => colour | (Number(channel > strongest * 0.6) << bit), 0);
}
