import { layersOf } from "@/features/run/graph/layers";

export interface Point {
  x: number;
  y: number;
}

export interface Link {
  from: string;
  to: string;
}

export const BOX = { width: 148, height: 48 };
export const BADGE = 24;
const MARGIN = 16;
// A map that would be wider than this from top to bottom runs from left to right, if it is narrower so.
const ROOM = 720;
const LANE = 24;
const ARROW = 8;
// An edge against the flow runs this far beside where the opposite one would.
const BESIDE = 18;
const BADGE_PLACES = [0.5, 0.65, 0.35, 0.8, 0.2];

const FLOWS = {
  down: { along: BOX.height, across: BOX.width, step: BOX.height + 56, gap: 20 },
  right: { along: BOX.width, across: BOX.height, step: BOX.width + 96, gap: 12 },
};

/** The links that close a circle, when the others are followed from the first names on. */
function againstTheFlow<Edge extends Link>(names: string[], links: Edge[]): Set<Edge> {
  const [found, seen, above] = [new Set<Edge>(), new Set<string>(), new Set<string>()];
  function visit(name: string) {
    if (seen.has(name)) return;
    seen.add(name);
    above.add(name);
    for (const link of links.filter(({ from }) => from === name)) {
      if (above.has(link.to)) found.add(link);
      else visit(link.to);
    }
    above.delete(name);
  }
  names.forEach(visit);
  return found;
}

/** In their order, without overlap, and as near as can be to where each wants its middle. */
function spread(slots: { size: number; wanted: number }[]): number[] {
  const groups: { count: number; shift: number }[] = [];
  let filled = 0;
  const packed = slots.map(({ size, wanted }) => {
    const middle = filled + size / 2;
    filled += size;
    let group = { count: 1, shift: wanted - middle };
    for (let last = groups.at(-1); last && last.shift > group.shift; last = groups.at(-1)) {
      const count = last.count + group.count;
      group = { count, shift: (last.shift * last.count + group.shift * group.count) / count };
      groups.pop();
    }
    groups.push(group);
    return middle;
  });
  const shifts = groups.flatMap(({ count, shift }) => Array<number>(count).fill(shift));
  return packed.map((middle, index) => middle + (shifts[index] as number));
}

const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / (values.length || 1);

/** Callers come before what they call. Every name is in a link, and those where requests enter come first. */
export function layoutOf<Edge extends Link>(names: string[], links: Edge[]) {
  const back = againstTheFlow(names, links);
  const endsOf = (link: Edge) =>
    (back.has(link) ? [link.to, link.from] : [link.from, link.to]).map((name) => names.indexOf(name)) as [
      number,
      number,
    ];
  const ends = links.map(endsOf);
  const layers = layersOf(
    names.map((name, id) => ({
      id,
      name,
      dependsOn: ends.flatMap(([from, to]) => (to === id ? [from] : [])),
    })),
  );

  function placesIn({ across, gap }: (typeof FLOWS)["down"]) {
    const places = new Map<string, number>();
    for (const layer of layers) {
      const wishes = layer.map(({ key, step, from }) => ({
        key,
        size: step ? across + gap : LANE,
        wanted: mean(from.map((key) => places.get(key) as number)),
      }));
      wishes.sort((one, other) => one.wanted - other.wanted);
      const middles = spread(wishes);
      for (const [index, { key }] of wishes.entries()) places.set(key, middles[index] as number);
    }
    const least = Math.min(...places.values());
    const breadth = Math.max(...places.values()) - least + across + 2 * MARGIN;
    return { breadth, at: (key: string) => (places.get(key) as number) - least + across / 2 + MARGIN };
  }
  const lengthIn = ({ along, step }: (typeof FLOWS)["down"]) =>
    (layers.length - 1) * step + along + 2 * MARGIN;

  const isDown = placesIn(FLOWS.down).breadth <= Math.max(ROOM, lengthIn(FLOWS.right));
  const flow = isDown ? FLOWS.down : FLOWS.right;
  const { breadth, at } = placesIn(flow);
  const point = (along: number, across: number): Point =>
    isDown ? { x: across, y: along } : { x: along, y: across };
  const xy = (along: number, across: number) => Object.values(point(along, across)).join(" ");
  const startOf = (depth: number) => MARGIN + depth * flow.step;
  const depths = new Map(
    layers.flatMap((layer, depth) => layer.flatMap(({ step }) => (step ? [[step.id, depth]] : []))),
  );
  const depthOf = (id: number) => depths.get(id) as number;

  const badges: Point[] = [];
  const isFree = ({ x, y }: Point) => badges.every((other) => Math.hypot(other.x - x, other.y - y) >= BADGE);

  function route(link: Edge) {
    const [from, to] = endsOf(link);
    const [isBack, last] = [back.has(link), depthOf(to)];
    const acrossAt = (depth: number) => at(`${depth === last ? to : from}@${depth}`) + (isBack ? BESIDE : 0);
    const [start, goal] = [startOf(depthOf(from)) + flow.along, startOf(last)];
    const [tip, across, sign] = isBack ? [start, acrossAt(depthOf(from)), -1] : [goal, acrossAt(last), 1];
    const arrow = `M${xy(tip, across)}L${xy(tip - sign * ARROW, across - 5)}L${xy(tip - sign * ARROW, across + 5)}Z`;

    let path = `M${xy(start, acrossAt(depthOf(from)))}`;
    let places: Point[] = [];
    for (let depth = depthOf(from); depth < last; depth++) {
      const [a, b] = [
        startOf(depth) + flow.along + (isBack ? ARROW : 0),
        startOf(depth + 1) - (isBack ? 0 : ARROW),
      ];
      const [u, v, bend] = [acrossAt(depth), acrossAt(depth + 1), (a + b) / 2];
      path += `L${xy(a, u)}C${xy(bend, u)} ${xy(bend, v)} ${xy(b, v)}`;
      // Edges share their lanes, so a badge goes on the last curve.
      places = BADGE_PLACES.map((t) =>
        point(a * (1 - t) ** 3 + 3 * bend * t * (1 - t) + b * t ** 3, u + (v - u) * t * t * (3 - 2 * t)),
      );
    }
    const badge = (places.find(isFree) ?? places[0]) as Point;
    badges.push(badge);
    return { link, path, arrow, badge };
  }

  return {
    size: point(lengthIn(flow), breadth),
    boxes: names.map((name, id) => ({
      name,
      corner: point(startOf(depthOf(id)), at(`${id}@${depthOf(id)}`) - flow.across / 2),
    })),
    routes: links.map(route),
  };
}
