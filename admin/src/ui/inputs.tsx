import type { ComponentChildren, ComponentProps } from "preact";
import { useId } from "preact/hooks";

export type Choice = readonly [value: string, label: string];

interface Labelled {
  label: string;
  hint?: string;
}

function Field({
  label,
  hint,
  children,
}: Labelled & { children: (ids: { id: string; "aria-describedby"?: string }) => ComponentChildren }) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children({ id, "aria-describedby": hint && `${id}-hint` })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export const Input = ({ label, hint, ...input }: Labelled & ComponentProps<"input">) => (
  <Field label={label} hint={hint}>
    {(ids) => <input {...ids} {...input} />}
  </Field>
);

interface SelectProps extends Labelled {
  name?: string;
  choices: readonly Choice[];
  /** The label of the empty choice, if there is one. */
  none?: string;
  initial?: string | null;
  required?: boolean;
  onChoose?: (value: string) => void;
}

export const Select = ({ label, hint, choices, none, initial, onChoose, ...select }: SelectProps) => (
  <Field label={label} hint={hint}>
    {(ids) => (
      <select {...ids} {...select} onChange={(event) => onChoose?.(event.currentTarget.value)}>
        {none && <option value="">{none}</option>}
        {/* Preact would force `selected` on each render, and undo the user's choice. */}
        {choices.map(([value, text]) => (
          <option key={value} value={value} {...{ defaultSelected: value === initial }}>
            {text}
          </option>
        ))}
      </select>
    )}
  </Field>
);

interface CheckboxProps {
  label: string;
  name?: string;
  value?: string;
  checked?: boolean;
  defaultChecked?: boolean;
  required?: boolean;
  onToggle?: (checked: boolean) => void;
}

export const Checkbox = ({ label, onToggle, ...input }: CheckboxProps) => (
  <label class="check">
    <input type="checkbox" {...input} onChange={(event) => onToggle?.(event.currentTarget.checked)} />
    {label}
  </label>
);

export const Checkboxes = ({
  label,
  name,
  choices,
  checked,
}: {
  label: string;
  name: string;
  choices: Choice[];
  checked?: boolean;
}) =>
  choices.length ? (
    <fieldset>
      <legend>{label}</legend>
      {choices.map(([value, text]) => (
        <Checkbox key={value} name={name} value={value} label={text} defaultChecked={checked} />
      ))}
    </fieldset>
  ) : null;

export const NewPassword = ({ label = "New password" }: { label?: string }) => (
  <Input
    label={label}
    name="newPassword"
    type="password"
    autocomplete="new-password"
    required
    minLength={8}
    maxLength={128}
    hint="At least 8 characters."
  />
);

/** Holds its form back until the name of what will be destroyed is typed. */
export const TypeToConfirm = ({ name }: { name: string }) => (
  <Input
    label={`Type ${name} to confirm`}
    required
    autocomplete="off"
    pattern={name.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")}
  />
);

export const Search = ({ label, onSearch }: { label: string; onSearch: (text: string) => void }) => (
  <input
    type="search"
    aria-label={label}
    placeholder={label}
    onInput={(event) => onSearch(event.currentTarget.value.trim())}
  />
);

export const Filter = ({
  label,
  choices,
  onChoose,
}: {
  label: string;
  choices: Choice[];
  onChoose: (value: string) => void;
}) => (
  <select aria-label={label} onChange={(event) => onChoose(event.currentTarget.value)}>
    <option value="">{label}: any</option>
    {choices.map(([value, text]) => (
      <option key={value} value={value}>
        {text}
      </option>
    ))}
  </select>
);
