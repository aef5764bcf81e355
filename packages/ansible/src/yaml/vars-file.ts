import { FileError } from "#core/files/file-error";
import { readText } from "../files/text.ts";
import { isEncrypted, Vault } from "../files/vault.ts";
import { parseYaml, type YamlOptions } from "./document.ts";
import { describeType, isEmpty, isMapping, type Mapping, markAsSecret } from "./values.ts";

/** A YAML or JSON file of variables. If it is encrypted as a whole, each of its strings and numbers is a `Secret`. */
export function readVarsFile(path: string, options: YamlOptions = {}): Mapping {
  return parseVarsFile(readText(path), path, options);
}

/** Like `readVarsFile`, for the `text` of the file at `path`. */
export function parseVarsFile(text: string, path: string, options: YamlOptions = {}): Mapping {
  const { vault = new Vault() } = options;
  const document = parseYaml(vault.decryptIfEncrypted(text, path), path, options);
  const variables = isEmpty(document.value) ? {} : document.value;
  if (!isMapping(variables)) {
    const message = `expected variables, but found ${describeType(variables)}. Write "name: value", one a line.`;
    throw new FileError(path, document.getLine(variables) ?? 1, message);
  }
  return isEncrypted(text) ? (markAsSecret(variables) as Mapping) : variables;
}
