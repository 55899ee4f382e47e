import { edgeKey, type Graph } from "../exploration";

/** One for each pair of workloads, however many ports they use. */
export function edgesOf({ edges }: Graph) {
  const merged = new Map<string, Omit<Graph["edges"][number], "port"> & { key: string; ports: number[] }>();
  for (const { port, ...edge } of edges) {
    const key = edgeKey(edge.from, edge.to);
    const earlier = merged.get(key);
    const rates = [edge.callsPerSecond, earlier?.callsPerSecond].filter((rate) => typeof rate === "number");
    const callsPerSecond = rates.length ? rates.reduce((sum, rate) => sum + rate) : null;
    if (edge.from !== edge.to)
      merged.set(key, { ...edge, key, callsPerSecond, ports: [...(earlier?.ports ?? []), port] });
  }
  return [...merged.values()];
}

export type Edge = ReturnType<typeof edgesOf>[number];
