import type { Step } from "@/shared/api/types";
import { formatValue } from "@/shared/text";

/** What tells a step from its siblings of the same template: its item, or its attempt. */
export function qualifierOf(step: Step, parent: Step | undefined): string {
  if (parent?.type === "Retry") return `attempt ${step.attempt}`;
  if (parent?.type !== "ForEach") return "";
  const own = Object.entries(step.items).filter(
    ([name, value]) => formatValue(parent.items[name]) !== formatValue(value),
  );
  return [...new Set(own.map(([, value]) => formatValue(value)))].join(", ") || `#${step.position + 1}`;
}

export const isFault = (step: Step) => step.type.endsWith("Chaos");

export const awaitsApproval = (step: Step) => step.phase === "Running" && step.reason === "AwaitingApproval";
