import { Link } from "wouter";
import { ActionButton } from "@/features/actions/ActionButton";
import { ask } from "@/features/actions/runActions";
import { useRights } from "@/shared/access/session";
import type { Run } from "@/shared/api/types";
import { RunLink } from "@/shared/navigation/RunLink";
import { useShortcut } from "@/shared/navigation/useShortcut";
import { workflowHref } from "@/shared/navigation/workflowHref";
import { formatParameters, shortId } from "@/shared/text";
import { Age, Elapsed } from "@/shared/time/Time";
import { Facts } from "@/shared/ui/Facts";
import { JobBar } from "@/shared/ui/JobBar";
import { SimulatedMark } from "@/shared/ui/SimulatedMark";
import { PhaseStatus } from "@/shared/ui/Status";
import { WarningsMark } from "@/shared/ui/WarningsMark";

/** Stays in view, with Abort always in the last place. */
export function RunBar({ run }: { run: Run }) {
  const { mayOperate } = useRights();
  useShortcut("a", () => mayOperate(run.submittedTo) && run.actions.includes("abort") && ask("abort", run));
  return (
    <div className="run-bar">
      <div className="run-title">
        <h1 className="clip">{run.name}</h1>
        <span className="inline">
          <span role="status" aria-label="Run phase" className="inline">
            <PhaseStatus phase={run.phase} />
          </span>
          <WarningsMark run={run} />
          {run.simulated && <SimulatedMark />}
          {run.deletion && <span className="tag">deletion of the workflow</span>}
          {run.mirrored && <span className="tag">run by Chaos Mesh</span>}
        </span>
      </div>
      <ActionButton run={run} action={run.paused ? "resume" : "pause"} />
      <ActionButton run={run} action="delete" />
      <ActionButton run={run} action="rerun" />
      <ActionButton run={run} action={run.actions.includes("abort") ? "abort" : "force"} />
    </div>
  );
}

const Reports = ({ run: { id, name } }: { run: Run }) => (
  <span className="inline">
    <a href={`/api/v1/runs/${id}/report.html`} target="_blank" rel="noopener">
      HTML
    </a>
    <a href={`/api/v1/runs/${id}/junit.xml`} download={`${name}-${shortId(id)}.xml`}>
      JUnit
    </a>
  </span>
);

export function RunFacts({ run }: { run: Run }) {
  const parameters = formatParameters(run.parameters);
  const revision = !run.mirrored && !run.deletion && (
    <Link href={`${workflowHref(run.submittedTo, run.name)}?tab=revisions&revision=${run.revision}`}>
      revision {run.revision}
    </Link>
  );
  const exploration = run.exploration && (
    <Link className="mono" href={`/explorations/${run.exploration}`}>
      {shortId(run.exploration)}
    </Link>
  );
  const id = <code title={run.id}>{shortId(run.id)}</code>;
  const started = (
    <>
      <Age of={run.createdAt} /> by {run.submittedBy}
    </>
  );
  return (
    <Facts
      layout="line"
      facts={[
        ["Run", id],
        ["Namespace", <code key="namespace">{run.namespace}</code>],
        ["Exploration", exploration],
        ["Workflow", revision],
        ["Rerun of", run.rerunOf && <RunLink key="origin" id={run.rerunOf} />],
        ["Started", started],
        ["Duration", run.startedAt && <Elapsed from={run.startedAt} to={run.finishedAt} />],
        ["Jobs", <JobBar key="jobs" jobs={run.jobs} />],
        ["Parameters", parameters && <code>{parameters}</code>],
        ["Reports", run.finishedAt && <Reports run={run} />],
      ]}
    />
  );
}
