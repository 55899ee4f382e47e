import { type ReactNode, useLayoutEffect, useRef, useState } from "react";
import { Link } from "wouter";
import { ActionButton } from "@/features/actions/ActionButton";
import { endingProgress } from "@/features/actions/progress";
import { FaultMark } from "@/features/faults/FaultMark";
import type { Run } from "@/shared/api/types";
import { counted, shortId } from "@/shared/text";
import { Age, Elapsed } from "@/shared/time/Time";
import { JobBar, JobTally } from "@/shared/ui/JobBar";
import { SimulatedMark } from "@/shared/ui/SimulatedMark";
import { PhaseStatus } from "@/shared/ui/Status";
import { type Column, Table } from "@/shared/ui/Table";
import { WarningsMark } from "@/shared/ui/WarningsMark";

function summaryOf(run: Run): string {
  if (run.paused) return "Paused";
  if (run.cleanup.state === "held") return "Its objects are held for debugging";
  return endingProgress(run) ?? (run.phase === "Succeeded" ? "" : run.message);
}

/** Text that wraps. While the list is held it keeps its height, so that news moves no row under the mouse. */
function Steady({ isHeld, children }: { isHeld: boolean; children: ReactNode }) {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (box.current) box.current.style.height = isHeld ? `${box.current.offsetHeight}px` : "";
  }, [isHeld]);
  return (
    <div ref={box} className="steady">
      {children}
    </div>
  );
}

function NameCell({ run }: { run: Run }) {
  return (
    <>
      <span className="run-first-line">
        <Link href={`/runs/${run.id}`} className="run-name" data-row-link>
          {run.name}
        </Link>
        <code className="muted wide-only">{shortId(run.id)}</code>
        <FaultMark run={run} />
        {run.deletion && <span className="tag">deletion</span>}
        <WarningsMark run={run} />
        {run.simulated && <SimulatedMark />}
      </span>
      <span className="run-second-line narrow-only">
        <PhaseStatus phase={run.phase} />
        <JobTally jobs={run.jobs} />
        <span className="muted clip">{endingProgress(run) ?? <Age of={run.createdAt} />}</span>
      </span>
    </>
  );
}

const NAMESPACE: Column<Run> = {
  title: "Namespace",
  width: "10%",
  className: "roomy-only wraps",
  cell: (run) => <code>{run.namespace}</code>,
};
const REVISION: Column<Run> = {
  title: "Revision",
  width: 80,
  className: "wide-only digits",
  cell: (run) => run.revision,
};

const columnsWith = (origin: Column<Run>, isHeld: boolean): Column<Run>[] => [
  { title: "Phase", width: 124, className: "wide-only", cell: (run) => <PhaseStatus phase={run.phase} /> },
  {
    title: "Run",
    className: "wraps",
    cell: (run) => (
      <Steady isHeld={isHeld}>
        <NameCell run={run} />
      </Steady>
    ),
  },
  origin,
  { title: "Jobs", width: 156, className: "wide-only run-jobs", cell: (run) => <JobBar jobs={run.jobs} /> },
  {
    title: "Status",
    width: "20%",
    className: "roomy-only wraps",
    cell: (run) => (
      <Steady isHeld={isHeld}>
        <p className="run-status muted" title={summaryOf(run)}>
          {summaryOf(run)}
        </p>
      </Steady>
    ),
  },
  {
    title: "Started",
    width: 84,
    className: "wide-only right muted",
    cell: (run) => <Age of={run.createdAt} />,
  },
  {
    title: "Duration",
    width: 76,
    className: "wide-only right",
    cell: (run) => <Elapsed from={run.startedAt} to={run.finishedAt} />,
  },
  {
    title: "Actions",
    titleHidden: true,
    width: 96,
    className: "right",
    cell: (run) => (
      <ActionButton action={run.actions.includes("abort") ? "abort" : "force"} run={run} inRow />
    ),
  },
];

interface Props {
  all: Run[];
  matching: Run[];
  chosen: Run[];
  onChoose: (runs: Run[]) => void;
  /** In place of the namespace, for the runs of one workflow. */
  showsRevision?: boolean;
  /** Which list this is. Another one is shown at once, also under the mouse, and a row in both keeps its focus. */
  question?: string;
}

export function RunsTable({ all, matching, chosen, onChoose, showsRevision, question }: Props) {
  // Under the mouse no row comes or goes, or a click on Abort could land on another run.
  const [held, setHeld] = useState<Set<string> | null>(null);
  const [answered, setAnswered] = useState(question);
  if (question !== answered) {
    setAnswered(question);
    setHeld(null);
  }
  const rows = held ? all.filter((run) => held.has(run.id)) : matching;
  const waiting = held ? matching.filter((run) => !held.has(run.id)).length : 0;
  const choice: Column<Run> = {
    title: "Compare",
    titleHidden: true,
    width: 32,
    className: "wide-only",
    cell: (run) => (
      <input
        type="checkbox"
        aria-label={`Compare ${run.name} ${shortId(run.id)}`}
        checked={chosen.some(({ id }) => id === run.id)}
        onChange={({ target }) =>
          onChoose(target.checked ? [...chosen, run] : chosen.filter(({ id }) => id !== run.id))
        }
      />
    ),
  };
  return (
    <>
      <div className="new-runs">
        {waiting > 0 && (
          <button type="button" className="button small primary" onClick={() => setHeld(null)}>
            {counted(waiting, "more run")}
          </button>
        )}
      </div>
      <div
        onPointerMove={({ pointerType }) => {
          if (!held && pointerType === "mouse") setHeld(new Set(matching.map((run) => run.id)));
        }}
        onPointerLeave={() => setHeld(null)}
      >
        <Table
          label="Runs"
          columns={[choice, ...columnsWith(showsRevision ? REVISION : NAMESPACE, held !== null)]}
          rows={rows}
          keyOf={(run) => run.id}
        />
      </div>
    </>
  );
}
