import { X } from "lucide-react";
import { useCallback, useEffect, useRef } from "react";
import type { Step } from "@/shared/api/types";
import { useUrlState } from "@/shared/navigation/useUrlState";
import { headlineOf } from "@/shared/steps/reasons";
import { StepLink } from "@/shared/steps/StepLink";
import { qualifierOf, TypeIcon } from "@/shared/steps/stepTypes";
import { ancestorsOf, dependenciesOf } from "@/shared/steps/tree";
import { formatDuration, formatExact } from "@/shared/time/format";
import { Elapsed } from "@/shared/time/Time";
import { type Fact, Facts } from "@/shared/ui/Facts";
import { JobBar, totalJobs } from "@/shared/ui/JobBar";
import { Notice } from "@/shared/ui/Notice";
import { PHASE_LOOKS } from "@/shared/ui/phases";
import { PhaseStatus } from "@/shared/ui/Status";
import { StepArtifacts } from "../artifacts/Artifacts";
import { EvidenceSection } from "../evidence/Evidence";
import { Logs } from "../logs/Logs";
import type { RunView } from "../view";
import { ClusterEvents } from "./ClusterEvents";
import { Manifest } from "./Manifest";
import { ListSection, Section } from "./Section";
import { StepJobs } from "./StepJobs";
import { StepResults } from "./StepResults";
import "./StepPanel.css";

/** Takes the focus when it opens, and gives it back to the step's link when it closes. */
function usePanelFocus(id: number) {
  const heading = useRef<HTMLHeadingElement>(null);
  const { change } = useUrlState();
  const close = useCallback(() => {
    change({ step: null });
    const link = () => document.querySelector<HTMLElement>(`[data-row-link][data-step="${id}"]`);
    // On a phone, the page behind the panel is shown again only with the next frame.
    requestAnimationFrame(() => link()?.focus());
  }, [change, id]);
  useEffect(() => {
    heading.current?.focus({ preventScroll: true });
    // Where the panel takes the page's place, it must not start at the page's scroll position.
    if (matchMedia("(max-width: 860px)").matches) scrollTo(0, 0);
    function onKey({ key }: KeyboardEvent) {
      if (key === "Escape" && !document.querySelector("dialog[open]")) close();
    }
    document.addEventListener("keydown", onKey);
    return () => document.removeEventListener("keydown", onKey);
  }, [close]);
  return { heading, close };
}

const linkTo = (step: Step, name: string, saysWhy = false) => (
  <span className="inline">
    <StepLink step={step.id}>{name}</StepLink>
    <PhaseStatus phase={step.phase} />
    {saysWhy && <span className="muted">{headlineOf(step.reason)}</span>}
  </span>
);

export function StepPanel({ step, view }: { step: Step; view: RunView }) {
  const { heading, close } = usePanelFocus(step.id);
  const ancestors = ancestorsOf(step, view.steps);
  const parent = ancestors.at(-1);
  const type = view.typeOf(step);
  const retry = [step, parent].find((each) => view.typeOf(each).children === "attempts");
  const { icon, tone } = PHASE_LOOKS[step.phase];
  const hasJobs = totalJobs(step.jobs) > 0;
  const hasObjects = hasJobs || (type.hasObjects && step.startedAt !== null);
  const isWrapper = type.children === "items" || type.children === "attempts";
  // A fault's evidence has a section of its own.
  const details = (step.details ?? []).filter(({ label }) => !(step.evidence && label === "Evidence"));
  const traits = [step.type, step.background && "background", step.onExit && "on exit"];
  return (
    <aside className="step-panel stack" aria-label={`Step ${step.template}`}>
      <header>
        <div>
          <p className="muted clip">{ancestors.map(({ template }) => `${template} / `)}</p>
          <h2 ref={heading} tabIndex={-1}>
            {step.template} <span className="muted">{qualifierOf(step, view.typeOf(parent))}</span>
          </h2>
        </div>
        <button type="button" className="button quiet" title="Close the step" onClick={close}>
          <X aria-hidden />
        </button>
        <p className="muted inline">
          <TypeIcon {...type} /> {type.summary || step.type}
        </p>
      </header>
      {step.message && (
        <Notice tone={tone} icon={icon} title={headlineOf(step.reason) || step.phase}>
          <p className="prose">{step.message}</p>
        </Notice>
      )}
      <Facts
        facts={[
          ["Phase", <PhaseStatus key="phase" phase={step.phase} />],
          ["Type", traits.filter(Boolean).join(", ")],
          ["Reason", step.reason && <code>{step.reason}</code>],
          ["Namespace", step.namespace !== view.run.namespace && step.namespace],
          ["Started", step.startedAt && formatExact(step.startedAt)],
          ["Injected", step.injectedAt && formatExact(step.injectedAt)],
          ["In effect", step.inEffectSeconds != null && formatDuration(step.inEffectSeconds * 1000)],
          ["Deadline", step.deadlineAt && formatExact(step.deadlineAt)],
          ["Duration", step.startedAt && <Elapsed from={step.startedAt} to={step.finishedAt} />],
          ["Exit code", step.exitCode],
          ...details.map(({ label, value }): Fact => [label, value]),
          ["Jobs", hasJobs && <JobBar jobs={step.jobs} />],
        ]}
      />
      <EvidenceSection step={step} run={view.run} />
      <ListSection title="Attempts" items={(retry && view.tree.get(retry.id)) ?? []}>
        {(attempt) => linkTo(attempt, `Attempt ${attempt.attempt}`, attempt.phase === "Failed")}
      </ListSection>
      <ListSection title="Depends on" items={dependenciesOf(step, view.steps)}>
        {(needed) => linkTo(needed, needed.template)}
      </ListSection>
      <StepResults step={step} view={view} />
      {hasJobs && !type.children && <StepArtifacts run={view.run} step={step} />}
      {!isWrapper && !view.run.mirrored && <Manifest run={view.run} step={step} type={type} />}
      {hasObjects && (
        <Section title="Logs">
          <Logs run={view.run} step={step.id} />
        </Section>
      )}
      {hasJobs && <StepJobs step={step} view={view} />}
      {hasObjects && <ClusterEvents run={view.run} step={step} />}
    </aside>
  );
}
