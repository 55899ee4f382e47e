import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { api, bodyOf } from "@/shared/api/client";
import type { Run, Step } from "@/shared/api/types";
import { formatClock } from "@/shared/time/format";
import { ListSection, Unread } from "./Section";

const REFRESH_MS = 3000;

/** What Kubernetes says about the step's objects, which may outlast the step. */
export function ClusterEvents({ run, step }: { run: Run; step: Step }) {
  const params = { path: { id: run.id, node: step.id } };
  const { data, error } = useQuery({
    queryKey: ["cluster events", run.id, step.id, step.phase, run.cleanup.state],
    queryFn: () => bodyOf(api.GET("/api/v1/runs/{id}/nodes/{node}/cluster-events", { params })),
    placeholderData: keepPreviousData,
    refetchInterval: run.cleanup.state !== "complete" && REFRESH_MS,
  });
  const problem = error?.message ?? data?.clusterError;
  return (
    <>
      {problem && <Unread what="New Kubernetes events">{problem}</Unread>}
      <ListSection title="Kubernetes events" items={data?.results ?? []}>
        {({ type, reason, message, object, at }) => (
          <>
            {at && <time className="muted">{formatClock(at)}</time>}{" "}
            <strong className="toned" data-tone={type === "Warning" ? "failed" : undefined}>
              {type === "Warning" && "Warning: "}
              {reason}
            </strong>{" "}
            <code className="muted">{object}</code>
            <p className="prose">{message}</p>
          </>
        )}
      </ListSection>
    </>
  );
}
