const ESCAPE =
  /\\(?:(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4})|([0-7]{1,3})|([\\'"abfnrtv]))/g;
const named: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** Decodes the backslash escapes of a Python string. Unknown ones, such as `\d`, stay as they are. */
export function decodeEscapes(text: string, { octal = true, unicode = true } = {}): string {
  return text.replace(ESCAPE, (fullMatch, hex?: string, digits?: string, char = "") => {
    if (hex && !unicode && !hex.startsWith("x")) return fullMatch;
    if (hex) return String.fromCodePoint(Number.parseInt(hex.slice(1), 16));
    if (digits) return octal ? String.fromCodePoint(Number.parseInt(digits, 8)) : fullMatch;
    return named[char] ?? char;
  });
}

/** Decodes the escapes of a Python bytes literal: `\xe9` is one byte, `\u00e9` is no escape, and other text is UTF-8. */
export function decodeByteEscapes(text: string): Buffer {
  return Buffer.from(decodeEscapes(Buffer.from(text).toString("latin1"), { unicode: false }), "latin1");
}

/** Returns whether `text` has a `\x`, `\u`, `\U` or `\N` escape that `decodeEscapes` cannot decode. */
export function hasMalformedEscape(text: string): boolean {
  return /\\[xuUN]/.test(text.replace(ESCAPE, ""));
}
