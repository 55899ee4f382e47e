import { expect, test } from "vitest";
import { type Roles, rightsOf } from "./roles";

test.each<[Roles, boolean, boolean]>([
  [{ "*": "viewer" }, false, false],
  [{ "*": "viewer", shop: "operator" }, true, false],
  [{ "*": "operator", shop: "viewer" }, true, false],
  [{ other: "admin" }, false, false],
  [{ shop: "admin" }, true, false],
  [{ "*": "admin" }, true, true],
])("%j operates shop: %s, is admin: %s", (roles, operates, isAdmin) => {
  expect([rightsOf(roles).mayOperate("shop"), rightsOf(roles).isAdmin]).toEqual([operates, isAdmin]);
});
