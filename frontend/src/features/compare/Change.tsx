import type { Schemas } from "@/shared/api/types";

const TONES = { same: "pending", better: "succeeded", worse: "failed", regression: "failed" };

/** Against the baseline. Only a metric that says which way is better gets a verdict. */
export function Change({ of: { change, judgement } }: { of: Schemas["ComparedValue"] }) {
  const size = Math.abs(change ?? 0);
  return (
    <span className="change toned" data-tone={TONES[judgement ?? "same"]}>
      {change ? `${change > 0 ? "+" : "−"}${size.toFixed(size < 10 ? 1 : 0)}% ` : ""}
      {judgement !== "same" && judgement}
    </span>
  );
}
