import { useQueries } from "@tanstack/react-query";
import { readLoads } from "@/shared/api/runReads";
import type { Load } from "@/shared/api/types";
import { formatFigure, highest, titleOf, valuesOf } from "@/shared/load/figures";
import { LoadPlot } from "@/shared/load/LoadPlot";
import { Loading } from "@/shared/ui/states";
import type { Finding } from "./exploration";

const FIGURES = ["errorRate", "p95"] as const;

/** On one axis, with the start of each one's fault in the same place. */
function aligned(loads: Load[]) {
  const faultOf = ({ windows, points }: Load) =>
    Date.parse(windows.find(({ kind }) => kind === "fault")?.startedAt ?? points[0]?.at ?? "");
  const moments = loads.flatMap((load) =>
    valuesOf(load, "requests").flatMap(({ from, to }) => [from - faultOf(load), to - faultOf(load)]),
  );
  const [first, last] = [Math.min(...moments), Math.max(...moments)];
  return loads.map((load) => {
    const start = faultOf(load) + first;
    return { load, x: (moment: number) => ((moment - start) / (last - first)) * 100 };
  });
}

/** The load in the run that met it, and over that the load in the run that tried its fix. */
export function FindingCharts({ finding: { evidence, fix } }: { finding: Finding }) {
  const runs = [evidence.runs[0], fix.run].filter((id) => typeof id === "string");
  const queries = useQueries({
    queries: runs.map((id) => ({ queryKey: ["loads", id], queryFn: () => readLoads(id) })),
  });
  const [met, fixed] = queries.map(({ data }) => data?.results.find(({ points }) => points.length));
  const [first, ...others] = aligned(met ? [met, ...(fixed ? [fixed] : [])] : []);
  if (queries[0]?.isPending) return <Loading rows={3} />;
  if (!first) return <p className="muted">No chart. {queries[0]?.error?.message}</p>;
  return (
    <figure className="finding-charts muted digits">
      {FIGURES.map((figure) => (
        <div key={figure}>
          {titleOf(figure)}, at most {formatFigure(figure, highest(valuesOf(first.load, figure)))}
          <LoadPlot figure={figure} loads={[first, ...others]} />
        </div>
      ))}
      <figcaption>
        <span className="load-key" data-line={0}>
          As it is
        </span>
        {fixed && (
          <span className="load-key" data-line={1}>
            With the fix
          </span>
        )}
        <span>The fault is shaded, and the limit is dashed.</span>
      </figcaption>
    </figure>
  );
}
