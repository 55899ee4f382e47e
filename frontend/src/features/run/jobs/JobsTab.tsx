import { Boxes, SearchX } from "lucide-react";
import type { Job } from "@/shared/api/types";
import { useUrlState } from "@/shared/navigation/useUrlState";
import { StepLink } from "@/shared/steps/StepLink";
import { formatCount } from "@/shared/text";
import { CLASS_LOOKS, JOB_CLASSES } from "@/shared/ui/phases";
import { SearchBox } from "@/shared/ui/SearchBox";
import { Status } from "@/shared/ui/Status";
import { Empty, Loaded, StillLoading } from "@/shared/ui/states";
import { type Column, Table } from "@/shared/ui/Table";
import { jobKey } from "../live/runState";
import type { RunView } from "../view";
import { cellsOf } from "./cells";
import { useJobs } from "./useJobs";
import "./JobsTab.css";

const MOST_CELLS = 500;

export const JobStatus = ({ job }: { job: Job }) => (
  <Status look={CLASS_LOOKS[job.class]}>{job.class}</Status>
);

const columnsFor = ({ steps }: RunView): Column<Job>[] => [
  { title: "Class", width: 120, cell: (job) => <JobStatus job={job} /> },
  {
    title: "Job",
    cell: ({ node, kind, name }) => (
      <StepLink step={node} className="mono" title={name} data-row-link>
        {kind}/{name}
      </StepLink>
    ),
  },
  { title: "Step", width: "16%", className: "wide-only", cell: ({ node }) => steps.get(node)?.template },
  { title: "Exit", width: 56, className: "wide-only digits", cell: (job) => job.exitCode },
  {
    title: "Why",
    className: "roomy-only muted",
    cell: ({ reason, message }) => (
      <span title={message}>{[reason, message].filter(Boolean).join(": ")}</span>
    ),
  },
];

function JobGrid({ jobs }: { jobs: Job[] }) {
  const cells = cellsOf(jobs, MOST_CELLS);
  const size = cells[0]?.count ?? 1;
  return (
    <>
      <div className="job-grid" aria-hidden>
        {cells.map(({ first, count, jobClass }, place) => (
          <span
            // biome-ignore lint/suspicious/noArrayIndexKey: a square is a place, whichever jobs fall on it
            key={place}
            data-tone={CLASS_LOOKS[jobClass].tone}
            title={`${first.name}${count > 1 ? ` and ${count - 1} more` : ""}: ${jobClass}`}
          />
        ))}
      </div>
      {size > 1 && <p className="muted">Each square is {size} jobs, and shows a failure among them first.</p>}
    </>
  );
}

export function JobsTab({ view }: { view: RunView }) {
  const { query, change } = useUrlState();
  const list = useJobs(view);
  const [chosen, search] = [query.get("class"), query.get("job") ?? ""];
  const isWanted = (job: Job) =>
    (!chosen || job.class === chosen) && job.name.includes(search.trim().toLowerCase());
  const clear = (
    <button type="button" className="button" onClick={() => change({ class: null, job: null })}>
      Clear filters
    </button>
  );
  return (
    <div className="stack">
      <div className="job-classes">
        {JOB_CLASSES.map((name) => (
          <button
            key={name}
            type="button"
            aria-pressed={name === chosen}
            onClick={() => change({ class: name === chosen ? null : name })}
          >
            <Status look={CLASS_LOOKS[name]}>{name}</Status>{" "}
            <span className="digits">{formatCount(view.run.jobs[name])}</span>
          </button>
        ))}
      </div>
      <Loaded query={list}>
        {(jobs) => {
          if (!jobs.length) {
            return (
              <Empty icon={Boxes} title="No jobs">
                A job is a pod, an object or a call that a step has made.
              </Empty>
            );
          }
          const wanted = jobs.filter(isWanted);
          return (
            <>
              <JobGrid jobs={jobs} />
              <div className="inline">
                <SearchBox label="Search jobs" value={search} onChange={(job) => change({ job })} />
                {list.isPartial && <StillLoading what="jobs" />}
              </div>
              {wanted.length ? (
                <Table label="Jobs" columns={columnsFor(view)} rows={wanted} keyOf={jobKey} />
              ) : (
                !list.isPartial && <Empty icon={SearchX} title="No job matches" action={clear} />
              )}
            </>
          );
        }}
      </Loaded>
    </div>
  );
}
