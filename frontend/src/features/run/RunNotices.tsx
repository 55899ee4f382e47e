import { Archive, Hourglass, Pause, TriangleAlert, X } from "lucide-react";
import { headlineOf } from "@/shared/steps/reasons";
import { StepLink } from "@/shared/steps/StepLink";
import { formatExact } from "@/shared/time/format";
import { Notice } from "@/shared/ui/Notice";
import { ApprovalNotices } from "./ApprovalNotices";
import { isByAStep, OpenCause } from "./cause";
import { EndingNotice } from "./EndingNotice";
import { FaultNotice } from "./FaultNotice";
import type { RunView } from "./view";

function FailureNotice({ view: { run } }: { view: RunView }) {
  const { cause } = run;
  // The cause is known before the cleanup, which may take long.
  if (run.phase !== "Failed" && (!cause || isByAStep(run.abort))) return null;
  return (
    <Notice
      tone="failed"
      icon={X}
      title={`${cause?.step ?? "The run"} failed: ${headlineOf(run.reason)}`}
      actions={cause && <OpenCause run={run} />}
    >
      <p className="prose">{cause?.message ?? run.message}</p>
    </Notice>
  );
}

function WarningsNotice({ view: { run } }: { view: RunView }) {
  if (!run.warnings?.length) return null;
  return (
    <Notice
      tone="terminating"
      icon={TriangleAlert}
      title={run.warnings.length === 1 ? "Warning" : "Warnings"}
    >
      {run.warnings.map(({ node, step, reason, message }) => (
        <p key={`${node} ${reason}`} className="prose">
          <StepLink step={node}>{step}</StepLink>: {message}
        </p>
      ))}
    </Notice>
  );
}

/** What a person should know or do now. */
export function RunNotices({ view }: { view: RunView }) {
  const { run } = view;
  return (
    <>
      <FailureNotice view={view} />
      {run.phase === "Pending" && run.message && (
        <Notice tone="pending" icon={Hourglass} title={run.message} />
      )}
      {run.paused && (
        <Notice tone="terminating" icon={Pause} role="status" title="Paused">
          No new step starts. Running steps go on, and their deadlines still hold.
        </Notice>
      )}
      {run.cleanup.state === "held" && run.cleanup.heldUntil && (
        <Notice tone="terminating" icon={Archive} title="Its objects are held for debugging">
          They stay until {formatExact(run.cleanup.heldUntil)}. Abort removes them now.
        </Notice>
      )}
      <EndingNotice run={run} />
      <WarningsNotice view={view} />
      <FaultNotice view={view} />
      <ApprovalNotices view={view} />
    </>
  );
}
