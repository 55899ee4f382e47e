import type { Metric, Step } from "@/shared/api/types";
import { formatCount, formatMeasure, formatValue } from "@/shared/text";
import { formatClock, formatDuration } from "@/shared/time/format";
import { Facts } from "@/shared/ui/Facts";
import type { RunView } from "../view";
import { ListSection, Section } from "./Section";

function Values({ title, values }: { title: string; values: Record<string, unknown> }) {
  const entries = Object.entries(values);
  if (!entries.length) return null;
  return (
    <Section title={title}>
      <Facts
        facts={entries.map(([name, value]) => [
          name,
          <code key={name} className="prose">
            {formatValue(value)}
          </code>,
        ])}
      />
    </Section>
  );
}

function MetricValue({ metric }: { metric: Metric }) {
  const { value, unit, better, count, minimum, median, p95, maximum } = metric;
  const spread = Object.entries({ min: minimum, median, p95, max: maximum })
    .flatMap(([name, each]) => (typeof each === "number" ? `${name} ${formatMeasure(each)}` : []))
    .join(", ");
  return (
    <span className="digits">
      <strong>{formatMeasure(value, unit)}</strong>{" "}
      {better && <span className="muted">{better} is better</span>}
      {count ? (
        <p className="muted">
          Of {formatCount(count)} jobs: {spread}
        </p>
      ) : null}
    </span>
  );
}

/** What a step was given, hit and measured. */
export function StepResults({ step, view }: { step: Step; view: RunView }) {
  const metrics = Object.entries(step.metrics);
  const failedProbes = view.probes.get(step.id)?.filter((probe) => !probe.passed) ?? [];
  return (
    <>
      <Values title="Items" values={step.items} />
      <ListSection title="Targets" items={step.targets ?? []}>
        {(target) => <code>{target}</code>}
      </ListSection>
      <Values title="Outputs" values={step.outputs} />
      {metrics.length > 0 && (
        <Section title="Metrics">
          <Facts
            facts={metrics.map(([name, metric]) => [name, <MetricValue key={name} metric={metric} />])}
          />
        </Section>
      )}
      {step.probes && (
        <Section title="Probes">
          <Facts
            facts={[
              ["Failed", `${formatCount(step.probes.failed)} of ${formatCount(step.probes.total)}`],
              ["Longest outage", formatDuration(step.probes.longestOutageSeconds * 1000)],
              ["Last recovered", step.probes.lastRecoveredAt && formatClock(step.probes.lastRecoveredAt)],
            ]}
          />
        </Section>
      )}
      <ListSection title="Latest failed probes" items={failedProbes.toReversed()}>
        {({ at, message }) => (
          <>
            <time className="muted">{formatClock(at)}</time> {message}
          </>
        )}
      </ListSection>
    </>
  );
}
