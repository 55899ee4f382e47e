import { Check, Circle, Hourglass, type LucideIcon, Minus, OctagonX, Play, Square, X } from "lucide-react";
import type { JobClass, Phase } from "@/shared/api/types";

export type Tone = "pending" | "running" | "succeeded" | "failed" | "terminating" | "stopped";

export interface Look {
  icon: LucideIcon;
  tone: Tone;
}

export const PHASE_LOOKS: Record<Phase, Look> = {
  Pending: { icon: Circle, tone: "pending" },
  Running: { icon: Play, tone: "running" },
  Terminating: { icon: Hourglass, tone: "terminating" },
  Succeeded: { icon: Check, tone: "succeeded" },
  Failed: { icon: X, tone: "failed" },
  Stopped: { icon: Square, tone: "stopped" },
  Aborted: { icon: OctagonX, tone: "stopped" },
  Skipped: { icon: Minus, tone: "pending" },
};

export const CLASS_LOOKS: Record<JobClass, Look> = {
  successful: PHASE_LOOKS.Succeeded,
  failed: PHASE_LOOKS.Failed,
  stopped: PHASE_LOOKS.Stopped,
  terminating: PHASE_LOOKS.Terminating,
  running: PHASE_LOOKS.Running,
  pending: PHASE_LOOKS.Pending,
};

export const JOB_CLASSES = Object.keys(CLASS_LOOKS) as JobClass[];
