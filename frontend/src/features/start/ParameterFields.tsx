import type { FileError, Schemas } from "@/shared/api/types";

export type Parameter = Schemas["ParameterView"];
export type Values = ReadonlyMap<string, string | undefined>;

interface Props {
  parameters: Parameter[];
  values: Values;
  errors: FileError[];
  onChange: (name: string, value: string | undefined) => void;
}

const menuOf = ({ type, choices }: Parameter) => (type === "list" ? null : choices);

/** What the field shows, which is also all that is sent. Without a value, the default holds. */
export function shownValue(parameter: Parameter, values: Values) {
  const [value, menu] = [values.get(parameter.name), menuOf(parameter)];
  return menu ? menu.find((choice) => choice === value) : value || undefined;
}

function hintFor({ type, choices, required }: Parameter) {
  return `${type}${type === "list" && choices ? ` of ${choices.join(", ")}` : ""}${required ? ", required" : ""}`;
}

/** Values go to the server as text, as with `-p name=value`. */
export function ParameterFields({ parameters, values, errors, onChange }: Props) {
  return parameters.map((parameter) => {
    const { name, description, secret, required } = parameter;
    const fallback = required ? "" : (parameter.default ?? "Its default");
    const error = errors.find(({ path }) => path === `params.${name}`);
    const [menu, value] = [menuOf(parameter), shownValue(parameter, values)];
    const shared = {
      id: `parameter-${name}`,
      "aria-describedby": `about-${name}`,
      "aria-invalid": error !== undefined,
      required,
    };
    return (
      <div key={name} className="field">
        <label htmlFor={shared.id}>{name}</label>
        {menu ? (
          // A choice may be empty, and must not pass for the default.
          <select
            {...shared}
            value={value === undefined ? "" : `=${value}`}
            onChange={({ target }) => onChange(name, menu[target.selectedIndex - 1])}
          >
            <option value="">{required ? "Choose…" : `${fallback} (default)`}</option>
            {menu.map((choice) => (
              <option key={choice} value={`=${choice}`}>
                {choice || "(empty)"}
              </option>
            ))}
          </select>
        ) : (
          <input
            {...shared}
            type={secret ? "password" : "text"}
            autoComplete="off"
            placeholder={fallback}
            value={value ?? ""}
            onChange={({ target }) => onChange(name, target.value)}
          />
        )}
        <small id={shared["aria-describedby"]}>
          {error ? (
            <span className="toned" data-tone="failed" role="alert">
              {error.message}
            </span>
          ) : (
            description || hintFor(parameter)
          )}
        </small>
      </div>
    );
  });
}
