import type { VNode } from "preact";
import { replaceParameters, useParameter } from "./navigation.tsx";

/** A filter sets one parameter of the URL, and goes back to the first page. */
interface FilterProps {
  parameter: string;
  label: string;
}

export function SelectFilter({ parameter, label, choices }: FilterProps & { choices: string[] }): VNode {
  return (
    <select
      aria-label={label}
      value={useParameter(parameter)}
      onChange={(event) => replaceParameters({ [parameter]: event.currentTarget.value, from: "" })}
    >
      <option value="">Any {label.toLowerCase()}</option>
      {choices.map((choice) => (
        <option key={choice} value={choice}>
          {choice.replaceAll("_", " ")}
        </option>
      ))}
    </select>
  );
}

export function DateFilter({ parameter, label }: FilterProps): VNode {
  return (
    <label class="detail">
      {label}{" "}
      <input
        type="date"
        value={useParameter(parameter)}
        onChange={(event) => replaceParameters({ [parameter]: event.currentTarget.value, from: "" })}
      />
    </label>
  );
}
