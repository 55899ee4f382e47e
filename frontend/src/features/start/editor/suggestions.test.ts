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

test("a use is completed from the templates of the whole text", () => {
  const start = "spec:\n  templates:\n    - name: a\n      use: ";
  const rest = "\n    - {name: outage, inputs: [{name: app}, {name: for}]}\n    - {name: plain}\n";
  const labels = (before: string) => suggestionsFor(schema, before, before + rest).map(({ label }) => label);
  expect(labels(start)).toEqual(["outage"]);
  expect(labels(`${start}outage\n      with:\n        a`)).toEqual(["app", "for"]);
});
