import { type ComponentProps, useId } from "react";

type Props = Omit<ComponentProps<"input">, "onChange"> & {
  label: string;
  hint?: string;
  onChange: (value: string) => void;
};

export function Field({ label, hint, onChange, ...attributes }: Props) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <input
        id={id}
        aria-describedby={hint && `${id}-hint`}
        onChange={({ target }) => onChange(target.value)}
        {...attributes}
      />
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}
