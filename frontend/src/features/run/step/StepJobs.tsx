import type { Job, Step } from "@/shared/api/types";
import { JobStatus } from "../jobs/JobsTab";
import { useJobs } from "../jobs/useJobs";
import type { RunView } from "../view";
import { ListSection, Unread } from "./Section";

const failedFirst = (one: Job, other: Job) =>
  Number(other.class === "failed") - Number(one.class === "failed");

export function StepJobs({ step, view }: { step: Step; view: RunView }) {
  const { data, error } = useJobs(view, step.id);
  if (error) return <Unread what="Its jobs">{error.message}</Unread>;
  return (
    <ListSection title="Jobs" items={data?.toSorted(failedFirst) ?? []}>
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
  );
}
