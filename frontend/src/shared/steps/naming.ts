import type { Step } from "@/shared/api/types";
import { formatValue } from "@/shared/text";

/** What tells a step from its siblings of the same template: its item, or its attempt. */
export function qualifierOf(step: Step, parent: Step | undefined): string {
  if (parent?.type === "Retry") return `attempt ${step.attempt}`;
  return parent?.type === "ForEach" ? formatValue(step.items.item) : "";
}

export const isFault = (step: Step) => step.type.endsWith("Chaos");

export const awaitsApproval = (step: Step) => step.phase === "Running" && step.reason === "AwaitingApproval";
