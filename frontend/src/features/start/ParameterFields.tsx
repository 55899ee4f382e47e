import type { FileError } from "@/shared/api/types";
import { formatValue } from "@/shared/text";
import type { Parameter } from "./document";

interface Props {
  parameters: Parameter[];
  values: Record<string, string>;
  errors: FileError[];
  onChange: (name: string, value: string) => void;
}

function choicesOf({ type, enum: choices }: Parameter): string[] | undefined {
  if (type === "list") return undefined;
  return (type === "boolean" ? [true, false] : choices)?.map(formatValue);
}

/** Values go to the server as text, as with `-p name=value`. An empty field means the default. */
export function ParameterFields({ parameters, values, errors, onChange }: Props) {
  return parameters.map((parameter) => {
    const { name, type = "string", description, secret } = parameter;
    const required = parameter.default == null;
    const fallback = required ? "" : secret ? "Its default" : formatValue(parameter.default);
    const error = errors.find(({ path }) => path === `params.${name}`);
    const choices = choicesOf(parameter);
    const shared = {
      id: `parameter-${name}`,
      "aria-describedby": `about-${name}`,
      "aria-invalid": error !== undefined,
      value: values[name] ?? "",
      required,
      onChange: ({ target }: { target: { value: string } }) => onChange(name, target.value),
    };
    return (
      <div key={name} className="field">
        <label htmlFor={shared.id}>{name}</label>
        {choices && !secret ? (
          <select {...shared}>
            <option value="">{required ? "Choose…" : `${fallback} (default)`}</option>
            {choices.map((choice) => (
              <option key={choice}>{choice}</option>
            ))}
          </select>
        ) : (
          <input {...shared} type={secret ? "password" : "text"} autoComplete="off" placeholder={fallback} />
        )}
        <small id={shared["aria-describedby"]}>
          {error ? (
            <span className="toned" data-tone="failed" role="alert">
              {error.message}
            </span>
          ) : (
            description || `${type}${required ? ", required" : ""}`
          )}
        </small>
      </div>
    );
  });
}
