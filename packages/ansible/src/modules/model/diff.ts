/** One entry of a result's `diff`, with Ansible's keys. A module may put anything under any of them. */
export interface Diff {
  /** Text, or a dict of attributes. */
  before?: unknown;
  after?: unknown;
  before_header?: string;
  after_header?: string;
  /** Preformatted text, displayed verbatim. */
  prepared?: string;
  dst_binary?: number;
  src_binary?: number;
  dst_larger?: number;
  src_larger?: number;
}
