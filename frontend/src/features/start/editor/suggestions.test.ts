import { expect, test } from "vitest";
import { type JsonSchema, suggestionsFor } from "./suggestions";

const schema: JsonSchema = JSON.parse(`{
  "properties": {"templates": {"items": {"$ref": "#/$defs/Template"}}},
  "$defs": {"Template": {
    "properties": {"templateType": {"enum": ["Suspend", "Task"]}},
    "allOf": [{
      "if": {"properties": {"templateType": {"const": "Task"}}},
      "then": {"properties": {"task": {"anyOf": [{"properties": {"container": {}}}]}}}
    }]
  }}
}`);

test.each([
  ["te", ["templates"]],
  ["templates:\n  - templateType: ", ["Suspend", "Task"]],
  ["templates:\n  - templateType: Task\n    t", ["templateType", "task", "name"]],
  ["templates:\n- templateType: Task\n  # why\n  task:\n    c", ["container"]],
  ["templates:\n  - templateType: Task\n  - n", ["templateType", "name"]],
  ["unknown:\n  x", []],
])("after %j", (text, labels) => {
  expect(suggestionsFor(schema, text).map(({ label }) => label)).toEqual(labels);
});
