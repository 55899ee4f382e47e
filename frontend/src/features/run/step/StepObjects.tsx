import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { readResources } from "@/shared/api/runReads";
import type { Job, Step } from "@/shared/api/types";
import { formatClock } from "@/shared/time/format";
import { Notice } from "@/shared/ui/Notice";
import { JobStatus } from "../jobs/JobsTab";
import { useJobs } from "../jobs/useJobs";
import type { RunView } from "../view";
import { ListSection } from "./Section";

const failedFirst = (one: Job, other: Job) =>
  Number(other.class === "failed") - Number(one.class === "failed");

/** A step's own jobs, and what Kubernetes said about its objects. */
export function StepObjects({ step, view }: { step: Step; view: RunView }) {
  const { run } = view;
  const jobs = useJobs(view, step.id);
  // Events are saved with the logs: when the step ends, or at cleanup.
  const resources = useQuery({
    queryKey: ["resources", run.id, step.id, step.phase, run.cleanup.state],
    queryFn: () => readResources(run.id, `${step.id}`),
    placeholderData: keepPreviousData,
  });
  const events = (resources.data ?? []).flatMap((resource) => resource.clusterEvents);
  const error = jobs.error ?? resources.error;
  return (
    <>
      {error && (
        <Notice tone="failed" role="alert" title="Jobs or events could not be loaded">
          {error.message}
        </Notice>
      )}
      <ListSection title="Jobs" items={jobs.data?.toSorted(failedFirst) ?? []}>
        {(job) => (
          <>
            <JobStatus job={job} />{" "}
            <code>
              {job.kind}/{job.name}
            </code>
            {job.class !== "successful" && job.message && <p className="muted prose">{job.message}</p>}
          </>
        )}
      </ListSection>
      <ListSection
        title="Kubernetes events"
        items={events.sort((one, other) => (other.at ?? "").localeCompare(one.at ?? ""))}
      >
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
