import { ChevronDown, ChevronRight } from "lucide-react";
import type { CSSProperties } from "react";
import type { Probe, Step } from "@/shared/api/types";
import { StepLink } from "@/shared/steps/StepLink";
import { qualifierOf, TypeIcon } from "@/shared/steps/stepTypes";
import { counted, formatCount, formatMeasure } from "@/shared/text";
import { formatExact } from "@/shared/time/format";
import { Elapsed } from "@/shared/time/Time";
import { JobTally } from "@/shared/ui/JobBar";
import { PHASE_LOOKS } from "@/shared/ui/phases";
import { PhaseStatus } from "@/shared/ui/Status";
import { EvidenceRow } from "../evidence/Evidence";
import type { RunView } from "../view";
import { type Axis, extent, percentAt } from "./axis";
import { LoadRows } from "./LoadRows";
import { ProbePlot } from "./ProbePlot";

export const indented = (depth: number) => ({ "--depth": Math.min(depth, 8) }) as CSSProperties;

const hasBar = ({ startedAt, phase }: Step) => !!startedAt && phase !== "Skipped" && phase !== "Pending";

function Bar({ step, axis, now, isParent }: { step: Step; axis: Axis; now: number; isParent: boolean }) {
  const { startedAt, finishedAt, deadlineAt, phase } = step;
  if (!startedAt) return null;
  const { icon: Icon, tone } = PHASE_LOOKS[phase];
  const deadline = deadlineAt ? percentAt(axis, Date.parse(deadlineAt)) : 100;
  return (
    <>
      <span
        className={`step-bar${isParent ? " thin" : ""}`}
        data-tone={tone}
        style={extent(axis, Date.parse(startedAt), finishedAt ? Date.parse(finishedAt) : now)}
        title={`${formatExact(startedAt)} to ${finishedAt ? formatExact(finishedAt) : "now"}`}
      >
        {finishedAt && <Icon aria-hidden />}
      </span>
      {deadlineAt && deadline < 100 && (
        <span
          className="step-deadline"
          style={{ left: `${deadline}%` }}
          title={`Deadline: ${formatExact(deadlineAt)}`}
        />
      )}
    </>
  );
}

function ProbeSummary({ step, probes }: { step: Step; probes: readonly Probe[] }) {
  const values = probes.flatMap((probe) => probe.value ?? []);
  const failed = Math.max(step.probes?.failed ?? 0, probes.filter((probe) => !probe.passed).length);
  const range = new Set([Math.min(...values), Math.max(...values)].map((value) => formatMeasure(value)));
  return (
    <span className="probe-summary muted digits">
      {counted(Math.max(step.probes?.total ?? 0, probes.length), "probe")}, {formatCount(failed)} failed
      {values.length > 0 && ` · value ${[...range].join(" to ")}`}
    </span>
  );
}

interface Props {
  step: Step;
  view: RunView;
  depth: number;
  /** Undefined for a step without children. */
  isExpanded: boolean | undefined;
  onToggle: () => void;
  axis: Axis;
  now: number;
}

export function StepRow({ step, view, depth, isExpanded, onToggle, axis, now }: Props) {
  const parent = view.steps.get(step.parent ?? -1);
  const probes = view.probes.get(step.id);
  const type = view.typeOf(step);
  const qualifier = qualifierOf(step, view.typeOf(parent));
  return (
    <>
      <div className="step-name" style={indented(depth)}>
        {isExpanded !== undefined && (
          <button
            type="button"
            className="step-fold"
            aria-label={`Steps of ${step.template}`}
            aria-expanded={isExpanded}
            onClick={onToggle}
          >
            {isExpanded ? <ChevronDown aria-hidden /> : <ChevronRight aria-hidden />}
          </button>
        )}
        <StepLink step={step.id} data-row-link>
          {step.template}
          {qualifier && <span className="muted"> {qualifier}</span>}
        </StepLink>
        {type.isFault ? (
          <span className="tag" data-tone="failed">
            <TypeIcon {...type} />
            <span className="step-type">{step.type}</span>
          </span>
        ) : (
          <span className="step-type muted">{step.onExit && !parent ? "on exit" : step.type}</span>
        )}
      </div>
      <div className="step-phase">
        <PhaseStatus phase={step.phase} />
      </div>
      <div className="step-jobs">
        <JobTally jobs={step.jobs} />
      </div>
      <div className="step-duration muted">
        {step.phase !== "Skipped" && <Elapsed from={step.startedAt} to={step.finishedAt} />}
      </div>
      <div className="track">
        {hasBar(step) && <Bar step={step} axis={axis} now={now} isParent={isExpanded !== undefined} />}
      </div>
      {!hasBar(step) && step.message && (
        <p className="step-waits muted" style={indented(depth)}>
          {step.message}
        </p>
      )}
      {probes && (
        <>
          <div className="probe-label" style={indented(depth)}>
            <ProbeSummary step={step} probes={probes} />
          </div>
          <div className={`track ${probes.some((probe) => probe.value !== null) ? "with-values" : ""}`}>
            <ProbePlot probes={probes} axis={axis} />
          </div>
        </>
      )}
      <EvidenceRow step={step} run={view.run} indent={indented(depth)} />
      {step.type === "Load" && step.startedAt && (
        <LoadRows runId={view.run.id} step={step} axis={axis} indent={indented(depth)} />
      )}
    </>
  );
}
