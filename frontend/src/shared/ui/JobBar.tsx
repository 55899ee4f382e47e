import type { JobCounts } from "@/shared/api/types";
import { formatCount } from "@/shared/text";
import { CLASS_LOOKS, JOB_CLASSES } from "./phases";
import "./JobBar.css";

const present = (jobs: JobCounts) => JOB_CLASSES.filter((name) => jobs[name] > 0);

export const totalJobs = (jobs: JobCounts) => JOB_CLASSES.reduce((sum, name) => sum + jobs[name], 0);

const describe = (jobs: JobCounts) =>
  present(jobs)
    .map((name) => `${formatCount(jobs[name])} ${name}`)
    .join(", ");

/** A count for each class that has jobs. */
export function JobTally({ jobs }: { jobs: JobCounts }) {
  if (!totalJobs(jobs)) return null;
  return (
    <span className="job-tally" role="img" aria-label={`Jobs: ${describe(jobs)}`} title={describe(jobs)}>
      {present(jobs).map((name) => {
        const look = CLASS_LOOKS[name];
        return (
          <span key={name} data-tone={look.tone}>
            <look.icon aria-hidden />
            {formatCount(jobs[name])}
          </span>
        );
      })}
    </span>
  );
}

export function JobBar({ jobs }: { jobs: JobCounts }) {
  if (!totalJobs(jobs)) return <span className="muted">No jobs</span>;
  return (
    <span className="inline">
      <span className="job-bar" title={describe(jobs)}>
        {present(jobs).map((name) => (
          <span key={name} data-tone={CLASS_LOOKS[name].tone} style={{ flexGrow: jobs[name] }} />
        ))}
      </span>
      <JobTally jobs={jobs} />
    </span>
  );
}
