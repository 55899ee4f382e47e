import type { Metric, Step } from "@/shared/api/types";
import { itemsOf } from "@/shared/steps/naming";

export interface Series {
  step: string;
  /** Undefined for the step's duration, which is in milliseconds. */
  metric?: Pick<Metric, "unit" | "better"> & { name: string };
  /** One for each run. */
  values: (number | undefined)[];
}

function nameOf(step: Step): string {
  const items = itemsOf(step);
  return items.length ? `${step.template} (${items.join(", ")})` : step.template;
}

/** Lines the runs' steps up by template, items and occurrence. Of several attempts, the last counts. */
export function seriesOf(runs: Step[][]): Series[] {
  const all = new Map<string, Series>();
  runs.forEach((steps, column) => {
    const put = (step: string, metric: Series["metric"], value: number) => {
      const key = JSON.stringify([step, metric?.name]);
      const series = all.get(key) ?? { step, metric, values: runs.map(() => undefined) };
      series.values[column] = value;
      all.set(key, series);
    };
    const occurrences = new Map<string, number>();
    for (const step of steps) {
      if (step.type === "Retry" || step.type === "ForEach") continue;
      const plain = nameOf(step);
      const occurrence = (occurrences.get(plain) ?? 0) + (step.attempt > 1 ? 0 : 1);
      occurrences.set(plain, occurrence);
      const label = occurrence > 1 ? `${plain} #${occurrence}` : plain;
      for (const [name, { value, unit, better }] of Object.entries(step.metrics)) {
        put(label, { name, unit, better }, value);
      }
      if (step.startedAt && step.finishedAt && step.phase !== "Skipped") {
        put(label, undefined, Date.parse(step.finishedAt) - Date.parse(step.startedAt));
      }
    }
  });
  return [...all.values()];
}

/** Against the baseline. Only a metric that says which way is better gets a verdict. */
export function changeOf(value: number, baseline: number | undefined, better: Metric["better"] | undefined) {
  if (baseline === undefined || value === baseline) return undefined;
  const percent = Math.abs(((value - baseline) / baseline) * 100);
  const size = baseline === 0 ? " from 0" : `${percent.toFixed(percent < 10 ? 1 : 0)}%`;
  const verdict = better ? (value > baseline === (better === "higher") ? "better" : "worse") : undefined;
  return { text: `${value > baseline ? "+" : "−"}${size}`, verdict };
}
