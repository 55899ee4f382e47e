import type { Step } from "@/shared/api/types";
import { formatValue } from "@/shared/text";

/** What tells a step from its siblings of the same template: its item, or its attempt. */
export function qualifierOf(step: Step, parent: Step | undefined): string {
  if (parent?.type === "Retry") return `attempt ${step.attempt}`;
  return parent?.type === "ForEach" ? formatValue(step.items.item) : "";
}

/** The items that a step stands for. `item` repeats one that has a name, and `index` is only its place. */
export function itemsOf({ items: { index: _, item, ...named } }: Step): string[] {
  const values = Object.values(named).map(formatValue);
  return item === undefined || values.includes(formatValue(item)) ? values : [...values, formatValue(item)];
}

export const isFault = (step: Step) => step.type.endsWith("Chaos");

export const awaitsApproval = (step: Step) => step.phase === "Running" && step.reason === "AwaitingApproval";
