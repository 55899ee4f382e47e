import type { Step } from "@/shared/api/types";

/** The children of each step in plan order; those of `null` are the entry and the exit handler. */
export type Tree = ReadonlyMap<number | null, readonly Step[]>;

export function buildTree(steps: Iterable<Step>): Tree {
  const tree = new Map<number | null, Step[]>();
  for (const step of steps) {
    const siblings = tree.get(step.parent);
    if (siblings) siblings.push(step);
    else tree.set(step.parent, [step]);
  }
  for (const siblings of tree.values()) {
    siblings.sort((one, other) => one.position - other.position || one.id - other.id);
  }
  return tree;
}

const ALWAYS_SHOWN = 8;
const LIVELY_SHOWN = 40;

/** Of a wide fan-out: the first few, then those that failed or are going on. */
export function folded(siblings: readonly Step[], widest: number): readonly Step[] {
  if (siblings.length <= widest) return siblings;
  const rest = siblings.slice(ALWAYS_SHOWN);
  const failed = rest.filter((step) => step.phase === "Failed");
  const going = rest.filter((step) => step.phase === "Running" || step.phase === "Terminating");
  const lively = new Set([...failed, ...going].slice(0, LIVELY_SHOWN));
  return siblings.filter((step, index) => index < ALWAYS_SHOWN || lively.has(step));
}

/** Outermost first, without the step itself. */
export function ancestorsOf(step: Step, steps: ReadonlyMap<number, Step>): Step[] {
  const parent = step.parent === null ? undefined : steps.get(step.parent);
  return parent ? [...ancestorsOf(parent, steps), parent] : [];
}

export const dependenciesOf = (step: Step, steps: ReadonlyMap<number, Step>) =>
  step.dependsOn?.flatMap((id) => steps.get(id) ?? []) ?? [];
