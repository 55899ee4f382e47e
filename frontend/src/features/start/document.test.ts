import { expect, test } from "vitest";
import { parse } from "yaml";
import { withFilesInlined } from "./document";

const workflow = "kind: Workflow\nspec:\n  templates:\n    - {name: a, apply: {files: [k8s/two.yaml]}}\n";

test("named files become manifests, with their scalars as they were typed", () => {
  const text = withFilesInlined(workflow, [
    { name: "two.yaml", text: "mode: 0644\n---\nversion: 1.10\nnone:\ntext: '1'\n---\n" },
  ]);
  expect(Object.keys(parse(text).spec.templates[0].apply)).toEqual(["manifests"]);
  expect(text).toMatch(/- mode: 0644\n *- version: 1\.10\n *none:\n *text: '1'\n/);
});

test("a file that was not chosen is left for the server to name", () => {
  expect(withFilesInlined(workflow, [{ name: "other.yaml", text: "a: b" }])).toBe(workflow);
});

test("a file that does not parse is not half read", () => {
  expect(() => withFilesInlined(workflow, [{ name: "two.yaml", text: "a: [b\nc: d" }])).toThrow("two.yaml");
});
