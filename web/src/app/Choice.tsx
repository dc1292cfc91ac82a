import type { JSX } from "preact";

interface Props {
  label: string;
  value: string;
  /** Each value, and how it reads. */
  options: (readonly [string, string])[];
  onChange: (value: string) => void;
  /** In a form. */
  name?: string;
}

export function Choice({ label, value, options, onChange, name }: Props): JSX.Element {
  const all = options.some(([known]) => known === value) ? options : [...options, [value, value]];
  return (
    <label>
      {label}{" "}
      <select name={name} aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        {all.map(([option, reads]) => (
          <option key={option} value={option}>
            {reads}
          </option>
        ))}
      </select>
    </label>
  );
}
