// Lookups of one value in a CSV or an INI file.
import type { Context } from "#jinja/environment/context";
import { requireEnvironment, requireFile } from "#jinja/environment/file-search";
import { decodeString } from "#jinja/python/bytes";
import { compilePythonRegex, findFirstMatch } from "#jinja/python/regex";
import { type Dict, toText } from "#jinja/values/conversion";
import { throwTemplateError } from "#jinja/values/types";
import { isEnabled, type Lookup, splitTerm } from "./request.ts";

/** Creates a lookup whose terms are a key followed by options, which override `defaults`. */
function createTableLookup(
  defaults: Dict,
  find: (text: string, key: string, options: Dict) => unknown,
): Lookup {
  const read = (context: Context, { file, encoding }: Dict): string => {
    const bytes = requireEnvironment(context, "a lookup of a file").files.read(
      requireFile(context, "files", toText(file)),
    );
    return decodeString(bytes, encoding, { subject: toText(file) })
      .replace(/^\uFEFF/, "")
      .replace(/\r\n?/g, "\n");
  };
  return ({ terms, options: namedOptions, context }) =>
    (terms.length > 0 ? terms : [""]).flatMap((term) => {
      const [key, ownEntries] = splitTerm(term, Object.keys(defaults));
      const options = { ...defaults, ...namedOptions, ...ownEntries };
      return (
        find(
          read(context, options),
          key || throwTemplateError("the lookup needs a key to look for"),
          options,
        ) ?? []
      );
    });
}

function parseCsv(text: string, delimiter: string): string[][] {
  if (delimiter.length !== 1) throwTemplateError("the delimiter of csvfile must be one character");
  const escapedDelimiter = `\\u${delimiter.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const rows: string[][] = [[]];
  for (const [, quoted = "", bare, end] of text.matchAll(
    new RegExp(`(?:"((?:[^"]|"")*)")?([^${escapedDelimiter}\\n]*)(${escapedDelimiter}|\\n|$)`, "g"),
  )) {
    rows.at(-1)?.push(quoted.replaceAll('""', '"') + bare);
    if (end !== delimiter) rows.push([]);
  }
  return rows;
}

const csvfile = createTableLookup(
  { file: "ansible.csv", encoding: "utf-8", delimiter: "TAB", col: 1, keycol: 0, default: null },
  (text, key, { delimiter, col, keycol, default: fallback }) => {
    const rows = parseCsv(text, delimiter === "TAB" || delimiter === "\\t" ? "\t" : toText(delimiter));
    const row = rows.find((cells) => cells.at(Number(keycol)) === key);
    return row
      ? (row.at(Number(col)) ?? throwTemplateError(`the row of ${key} has no column ${toText(col)}`))
      : fallback;
  },
);

type Section = Map<string, string | null>;

/** Reads the dialect of Python's configparser. */
function parseIni(
  text: string,
  normalizeKey: (key: string) => string,
  allowNoValue: boolean,
): Map<string, Section> {
  const sections = new Map<string, Section>();
  let section: Section | undefined;
  let currentEntry: { key: string; indent: number } | undefined;
  for (const [index, raw] of text.split("\n").entries()) {
    const [line, indent] = [raw.trim(), raw.search(/\S/)];
    if (line === "" || /^[#;]/.test(line)) continue;
    const header = /^\[(.+)\]/.exec(line)?.[1];
    if (currentEntry && indent > currentEntry.indent)
      section?.set(currentEntry.key, `${section.get(currentEntry.key)}\n${line}`);
    else if (header) {
      [section, currentEntry] = [sections.get(header) ?? new Map(), undefined];
      sections.set(header, section);
    } else {
      const [, name = line, value = null] = /^(.*?)\s*[=:]\s*(.*)$/.exec(line) ?? [];
      if (!section || (value === null && !allowNoValue))
        throwTemplateError(`line ${index + 1} of the INI file is not a setting in a section`);
      if (section.has(normalizeKey(name))) throwTemplateError(`Duplicate option ${name} in the INI file`);
      currentEntry = { key: normalizeKey(name), indent };
      section.set(currentEntry.key, value);
    }
  }
  return sections;
}

function interpolateValue(value: string, lookUp: (name: string) => string | null | undefined): string {
  return value.replace(/%(?:%|\((.+?)\)s)?/g, (document, name?: string) => {
    if (document === "%%") return "%";
    const other = name ? lookUp(name) : undefined;
    return interpolateValue(
      other ??
        throwTemplateError(
          `the INI file has a "${document}" that names no setting; pass interpolation=false`,
        ),
      lookUp,
    );
  });
}

const ini = createTableLookup(
  {
    ...{ file: "ansible.ini", encoding: "utf-8", type: "ini", section: "global", default: "", re: false },
    ...{ case_sensitive: false, allow_no_value: false, allow_none: false, interpolation: true },
  },
  (text, key, options) => {
    const normalizeKey = (name: string): string =>
      isEnabled(options.case_sensitive) ? name : name.toLowerCase();
    const name = toText(options.section);
    const document = options.type === "properties" ? `[${name}]\n${text}` : text;
    const sections = parseIni(
      document,
      normalizeKey,
      isEnabled(options.allow_no_value) || isEnabled(options.allow_none),
    );
    const ownEntries =
      sections.get(name) ?? throwTemplateError(`No section "${name}" in ${toText(options.file)}`);
    const section = new Map([...(sections.get("DEFAULT") ?? []), ...ownEntries]);
    const read = (setting: string): string | null | undefined => {
      const value = section.get(setting);
      return value && isEnabled(options.interpolation)
        ? interpolateValue(value, (other) => section.get(normalizeKey(other)))
        : value;
    };
    if (!isEnabled(options.re))
      return section.has(normalizeKey(key)) ? read(normalizeKey(key)) : options.default;
    return [...section.keys()]
      .filter((setting) => findFirstMatch(compilePythonRegex(key, { anchor: "match" }), setting))
      .map(read);
  },
);

export const tableLookups = { csvfile, ini };
