import { expect, test } from "vitest";
import { formatSize, layOutJson, parseTable } from "./formats";

test.each([
  ['a,b\n1,"x, ""y""\nz"\n', ["a|b", '1|x, "y"\nz']],
  ["a;b\r\n1,5;\r\n", ["a|b", "1,5|"]],
  ['a\tb\n"open\t2', ["a|b", '"open|2']],
  ["", []],
])("the table in %j", (text, rows) => {
  expect(parseTable(text).map((row) => row.join("|"))).toEqual(rows);
});

test("JSON is laid out with its values as they were written", () => {
  expect(layOutJson('{"id": 9007199254740993,"a":["x, {y}",{}]}')).toBe(
    '{\n  "id": 9007199254740993,\n  "a": [\n    "x, {y}",\n    {}\n  ]\n}',
  );
  expect(layOutJson('{"cut": [1, ')).toBe('{"cut": [1, ');
});

test("sizes have three digits", () => {
  expect([0, 999, 1536, 500e6].map(formatSize)).toEqual(["0 B", "999 B", "1.5 KiB", "477 MiB"]);
});
