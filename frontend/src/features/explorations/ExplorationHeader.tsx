import { Hourglass, TriangleAlert } from "lucide-react";
import { useState } from "react";
import { formatFigure } from "@/shared/load/figures";
import { useShortcut } from "@/shared/navigation/useShortcut";
import { shortId } from "@/shared/text";
import { formatDuration } from "@/shared/time/format";
import { Age, Elapsed } from "@/shared/time/Time";
import { Facts } from "@/shared/ui/Facts";
import { Notice } from "@/shared/ui/Notice";
import { PHASE_LOOKS } from "@/shared/ui/phases";
import { PhaseStatus } from "@/shared/ui/Status";
import { AbortButton, AbortDialog, type Action, DeleteButton, DeleteDialog, useAllowed } from "./actions";
import type { Exploration } from "./exploration";
import { RunLinks } from "./RunLinks";

/** Stays in view, with Abort where a run has it. */
export function ExplorationBar({ of }: { of: Exploration }) {
  const [asked, ask] = useState<Action>();
  const allowed = useAllowed(of);
  const close = () => ask(undefined);
  useShortcut("a", () => allowed.includes("abort") && ask("abort"));
  return (
    <div className="run-bar">
      <div className="run-title">
        <h1 className="clip">Exploration of {of.name}</h1>
        <span className="inline">
          <span role="status" aria-label="Exploration phase" className="inline">
            <PhaseStatus phase={of.phase} />
          </span>
          <span className="tag">{of.live ? "live" : "on a copy"}</span>
          <code className="muted wide-only" title={of.id}>
            {shortId(of.id)}
          </code>
        </span>
      </div>
      <DeleteButton of={of} onClick={() => ask("delete")} />
      <AbortButton of={of} onClick={() => ask("abort")} />
      {asked === "abort" && <AbortDialog of={of} onClose={close} />}
      {asked === "delete" && <DeleteDialog of={of} onClose={close} />}
    </div>
  );
}

const inWords = (errorRate: number, p95: number) =>
  `errors ${formatFigure("errorRate", errorRate)}, p95 ${formatDuration(p95)}`;

export function ExplorationFacts({ of }: { of: Exploration }) {
  const { id, limits } = of;
  const [route, file] = [`/api/v1/explorations/${id}`, `${of.name}-${shortId(id)}`];
  const started = (
    <>
      <Age of={of.createdAt} /> by {of.submittedBy}
    </>
  );
  const reports = (
    <span className="inline">
      <a href={`${route}/report.html`} download={`${file}.html`}>
        HTML
      </a>
      <a href={`${route}/junit.xml`} download={`${file}.xml`}>
        JUnit
      </a>
    </span>
  );
  return (
    <Facts
      layout="line"
      facts={[
        ["Namespace", of.live && of.namespace !== of.name && <code>{of.namespace}</code>],
        ["Started", started],
        ["Duration", <Elapsed key="duration" from={of.createdAt} to={of.finishedAt} />],
        ["Reports", of.finishedAt && reports],
        ["Limits", limits && inWords(limits.errorRate, limits.p95)],
        ["During a fault", limits && inWords(limits.errorRateDuring, limits.p95During)],
        ["Recovery", limits && `within ${formatDuration(limits.recoverWithin * 1000)}`],
      ]}
    />
  );
}

/** What it is doing, or how it ended. */
export function ExplorationNotices({ of }: { of: Exploration }) {
  const { experiments, activeRuns, phase } = of;
  const done = experiments.filter(({ outcome }) => outcome !== "planned" && outcome !== "running").length;
  const progress = phase === "Running" && of.limits && (
    <span className="inline muted digits">
      <progress aria-label="Experiments done" value={done} max={experiments.length} />
      {done} of {experiments.length}
    </span>
  );
  return (
    <>
      <Notice {...PHASE_LOOKS[phase]} role="status" title={of.message} actions={progress} />
      {phase === "Terminating" && (
        <Notice tone="terminating" icon={Hourglass} title="Cleaning up">
          <p>
            These runs show what is left: <RunLinks ids={activeRuns} />
          </p>
        </Notice>
      )}
      {of.unattended && (
        <Notice tone="terminating" icon={TriangleAlert} title="No process is driving it">
          It goes on when a server or worker for its cluster takes it up.
        </Notice>
      )}
    </>
  );
}
