import type { AnsibleConfig } from "#ansible/config/config";
import type { Installation } from "#ansible/installation/installation";
import type { LoginDefaults } from "#ansible/inventory/destination";
import type { Inventory } from "#ansible/inventory/load";
import type { Prompt } from "#core/model/run";
import type { TagFilter } from "../plan/tags.ts";

/** The flags that shape a playbook's plan. */
export interface PlaybookOptions extends TagFilter {
  /** Absolute paths. */
  playbooks: string[];
  limit?: string;
  modulePath?: string | string[];
  batches?: (number | string)[];
  batchPer?: Record<string, number>;
  startAtTask?: string;
  forceHandlers?: boolean;
  check?: boolean;
  diff?: boolean;
  verbosity?: number;
  locked?: boolean;
  forks?: number;
  /** The variables that `--max-running-per` and `--batch-per` name. */
  limitVariables?: string[];
  inventorySources?: string[];
  /** A syntax check may have no inventory, so it looks for no hosts. */
  syntaxOnly?: boolean;
  /** Fixes the result of `order: shuffle`. It is random by default. */
  shuffleSeed?: string;
  onPrompt?(prompt: Prompt): string | undefined | Promise<string | undefined>;
  onWarning?(message: string): void;
}

/** The configuration and inventory that a playbook is compiled against. */
export interface PlaybookInputs {
  config: AnsibleConfig;
  login: LoginDefaults;
  /** Undefined where none is installed. */
  ansible: Installation | undefined;
  inventory: Inventory;
  /** Loads the inventory with the `group_vars/` and `host_vars/` of another playbook's `directory`. */
  loadInventoryForDirectory(directory: string): Promise<Inventory>;
}
