import { expect, test } from "vitest";
import { BADGE, BOX, layoutOf } from "./layout";

function laidOut(pairs: string[]) {
  const links = pairs.map((pair) => pair.split(">") as [string, string]).map(([from, to]) => ({ from, to }));
  const layout = layoutOf([...new Set(links.flatMap(({ from, to }) => [from, to]))], links);
  const at = (name: string) => layout.boxes.find((box) => box.name === name)?.corner ?? { x: NaN, y: NaN };
  return { ...layout, at };
}

const fifty = (callerOf: (index: number) => number[]) =>
  Array.from({ length: 49 }, (_, index) =>
    callerOf(index + 1).map((from) => `s${from}>s${index + 1}`),
  ).flat();

test("a caller stands above the middle of what it calls", () => {
  const { at } = laidOut(["web>cart", "web>stock"]);
  expect(at("cart").y).toBeGreaterThan(at("web").y);
  expect(at("stock").y).toBe(at("cart").y);
  expect(at("web").x).toBe((at("cart").x + at("stock").x) / 2);
});

test("a wide fan runs from left to right, so that it scrolls down", () => {
  const { at, size } = laidOut(fifty(() => [0]));
  expect(at("s1").x).toBeGreaterThan(at("s0").x);
  expect(size.x).toBeLessThan(600);
});

test("an edge that closes a circle points back at the entry, with a badge of its own", () => {
  const { at, routes } = laidOut(["web>auth", "auth>web"]);
  const [there, back] = routes.map(({ arrow, badge }) => ({
    tip: Number(/^M\S+ ([\d.]+)/.exec(arrow)?.[1]),
    ...badge,
  }));
  expect(there?.tip).toBe(at("auth").y);
  expect(back?.tip).toBe(at("web").y + BOX.height);
  expect(
    Math.hypot(Number(there?.x) - Number(back?.x), Number(there?.y) - Number(back?.y)),
  ).toBeGreaterThanOrEqual(BADGE);
});

test.each([
  ["chain", fifty((index) => [index - 1])],
  ["fan", fifty(() => [0])],
  ["tree", fifty((index) => [Math.floor((index - 1) / 3)])],
  ["ring", [...fifty((index) => [index - 1]), "s49>s0"]],
  ["mesh", fifty((index) => [...new Set([Math.floor(index / 2), Math.floor(index / 5)])])],
])("in a %s of 50, each box is on the canvas and covers no other box or badge", (_, pairs) => {
  const { boxes, routes, size } = laidOut(pairs);
  expect([boxes.length, routes.length]).toEqual([50, pairs.length]);
  for (const { corner } of boxes) {
    const { x, y } = corner;
    expect(x >= 0 && y >= 0 && x + BOX.width <= size.x && y + BOX.height <= size.y).toBe(true);
    const near = boxes.filter(
      (other) => Math.abs(other.corner.x - x) < BOX.width && Math.abs(other.corner.y - y) < BOX.height,
    );
    expect(near).toHaveLength(1);
    expect(
      routes.filter(
        ({ badge }) => badge.x > x && badge.x < x + BOX.width && badge.y > y && badge.y < y + BOX.height,
      ),
    ).toEqual([]);
  }
});
