import { expect, test } from "vitest";
import { BLANK, requestOf } from "./request";

test("the form's units become the API's, and a limit of 0 is a limit", () => {
  const typed = {
    errorPercent: "0",
    p95Ms: "350",
    budgetMinutes: "1.5",
    urls: " http://a/?x=1,2\r\n\nhttp://b/ ",
    skip: "drain, db",
  };
  expect(requestOf({ ...BLANK, ...typed, manifests: "kind: Pod" })).toEqual({
    manifests: "kind: Pod",
    fix: true,
    urls: ["http://a/?x=1,2", "http://b/"],
    slo: { errorRate: 0, p95: 0.35 },
    budget: 90,
    skip: ["drain", "db"],
  });
});

test("what was typed under the other choice is not sent", () => {
  const typed = {
    manifests: "kind: Pod",
    name: "shop",
    namespace: " staging ",
    urls: "http://a/",
    script: "code",
  };
  expect(requestOf({ ...BLANK, ...typed, target: "live", load: "script" })).toEqual({
    namespace: "staging",
    script: "script.js",
    sources: { "script.js": "code" },
    slo: {},
    skip: [],
  });
});
