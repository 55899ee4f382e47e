import { isMap, isSeq, parseAllDocuments } from "yaml";

export interface JsonSchema {
  $ref?: string;
  $defs?: Record<string, JsonSchema>;
  properties?: Record<string, JsonSchema>;
  additionalProperties?: JsonSchema | boolean;
  items?: JsonSchema;
  anyOf?: JsonSchema[];
  allOf?: { if: JsonSchema; then: JsonSchema }[];
  /** What a template without a `templateType` is. */
  else?: JsonSchema;
  enum?: unknown[];
  const?: unknown;
  type?: string | string[];
  description?: string;
}

export interface Suggestion {
  label: string;
  apply?: string;
  info?: string;
}

/** A field on the way to the cursor, or `-` for an item, with the `templateType` or `use` of what it holds. */
interface Level {
  key: string;
  templateType?: string;
  use?: string;
}

const LINE = /^( *(?:- +)?)([\w./-]*)(?:: *(.*))?/;

/** Read from the indentation alone, since a text that is being typed seldom parses. */
function pathTo(linesAbove: string[], line: string): Level[] {
  const path: (Level & { column: number })[] = [];
  for (const text of [...linesAbove.filter((each) => !/^\s*(#|$)/.test(each)), line]) {
    const [, indent = "", key = "", value = ""] = LINE.exec(text) ?? [];
    const dash = indent.indexOf("-");
    // A dash may stand in the same column as the field that holds its list.
    const column = dash < 0 ? indent.length : dash + 0.5;
    while ((path.at(-1)?.column ?? -1) >= column) path.pop();
    if (dash >= 0) path.push({ key: "-", column });
    const holder = path.at(-1);
    if (holder && (key === "templateType" || key === "use")) holder[key] = value.trim();
    path.push({ key, column: indent.length });
  }
  return path.slice(0, -1);
}

function alternatives(
  root: JsonSchema,
  schema: JsonSchema | boolean | undefined,
  type?: string,
): JsonSchema[] {
  if (typeof schema !== "object") return [];
  const nested = [
    root.$defs?.[schema.$ref?.split("/").at(-1) ?? ""],
    type ? undefined : schema.else,
    ...(schema.anyOf ?? []),
    ...(schema.allOf ?? [])
      .filter((rule) => rule.if.properties?.templateType?.const === type)
      .map((rule) => rule.then),
  ];
  return [schema, ...nested.flatMap((each) => alternatives(root, each, type))];
}

/** The inputs of each template that has some. The parser keeps what it can of a text that is being typed. */
function inputsIn(text: string): Map<string, Suggestion[]> {
  const maps = (list: unknown) => (isSeq(list) ? list.items.filter(isMap) : []);
  const [document] = parseAllDocuments(text).filter((each) => each.hasIn(["spec", "templates"]));
  const templates = maps(document?.getIn(["spec", "templates"])).filter((each) => each.has("inputs"));
  return new Map(
    templates.map((template) => [
      `${template.get("name")}`,
      maps(template.get("inputs")).map((input) => ({
        label: `${input.get("name")}`,
        apply: `${input.get("name")}: `,
        info: input.has("description") ? `${input.get("description")}` : undefined,
      })),
    ]),
  );
}

/** The fields, or after a colon the values, that the schema allows at the end of `textBefore`. */
export function suggestionsFor(root: JsonSchema, textBefore: string, text = textBefore): Suggestion[] {
  const lines = textBefore.split("\n");
  const line = lines.pop() ?? "";
  const inside = (schemas: JsonSchema[], { key, templateType }: Level) =>
    schemas.flatMap((schema) => {
      const next = key === "-" ? schema.items : (schema.properties?.[key] ?? schema.additionalProperties);
      return alternatives(root, next, templateType);
    });
  const path = pathTo(lines, line);
  const holders = path.reduce(inside, [root]);
  const [, , key = "", value] = LINE.exec(line) ?? [];

  if (key === "use" && value !== undefined) return [...inputsIn(text).keys()].map((label) => ({ label }));
  if (path.at(-1)?.key === "with" && value === undefined)
    return inputsIn(text).get(path.at(-2)?.use ?? "") ?? [];
  if (value !== undefined) {
    const values = inside(holders, { key }).flatMap(
      (schema) => schema.enum ?? schema.const ?? (schema.type === "boolean" ? [true, false] : []),
    );
    return [...new Set(values)].map((each) => ({ label: `${each}` }));
  }
  const fields = new Map(holders.flatMap((schema) => Object.entries(schema.properties ?? {})));
  if (fields.has("templateType") && !fields.has("name")) fields.set("name", {});
  return [...fields].map(([label, { description }]) => ({ label, apply: `${label}: `, info: description }));
}
