import type { Step } from "@/shared/api/types";

export interface Slot<Task = Step> {
  key: string;
  /** Undefined for a lane, which lets an edge pass between the steps of a layer. */
  step?: Task;
  /** The slots of the layer above that lead here. */
  from: string[];
}

/** Each task goes below all that it depends on, and near their middle. Edges join neighbouring layers only. */
export function layersOf<Task extends Pick<Step, "id" | "dependsOn">>(
  tasks: readonly Task[],
): Slot<Task>[][] {
  const byId = new Map(tasks.map((task) => [task.id, task]));
  const needsOf = (task: Task) => [...new Set(task.dependsOn)].flatMap((id) => byId.get(id) ?? []);
  const depths = new Map<Task, number>();
  function depthOf(task: Task): number {
    const depth = depths.get(task) ?? Math.max(-1, ...needsOf(task).map(depthOf)) + 1;
    depths.set(task, depth);
    return depth;
  }
  const keyAt = (task: Task, depth: number) => `${task.id}@${depth}`;

  const layers = Array.from(
    { length: Math.max(...tasks.map(depthOf)) + 1 },
    () => new Map<string, Slot<Task>>(),
  );
  for (const task of tasks) {
    const depth = depthOf(task);
    const from = needsOf(task).map((need) => keyAt(need, depth - 1));
    layers[depth]?.set(keyAt(task, depth), { key: keyAt(task, depth), step: task, from });
    for (const need of needsOf(task)) {
      for (let between = depthOf(need) + 1; between < depth; between++) {
        const key = keyAt(need, between);
        layers[between]?.set(key, { key, from: [keyAt(need, between - 1)] });
      }
    }
  }

  const places = new Map<string, number>();
  const middle = ({ from }: Slot<Task>) =>
    from.reduce((sum, key) => sum + (places.get(key) ?? 0), 0) / (from.length || 1);
  return layers.map((layer) => {
    const slots = [...layer.values()].sort((one, other) => middle(one) - middle(other));
    for (const [place, { key }] of slots.entries()) places.set(key, place);
    return slots;
  });
}
