import { ChevronDown, CircleHelp, Info, TriangleAlert } from "lucide-react";
import { type Look, PHASE_LOOKS } from "@/shared/ui/phases";
import type { Experiment, Finding, Standing } from "./exploration";

type Named = Look & { word: string };

const INCONCLUSIVE: Named = { icon: CircleHelp, tone: "stopped", word: "Inconclusive" };
export const UNDER_TEST: Named = { ...PHASE_LOOKS.Running, word: "Under test" };

/** The worst first. Each has an icon of its own, so that the map reads in greyscale. */
export const STANDINGS: Record<Standing, Named> = {
  high: { ...PHASE_LOOKS.Failed, word: "High" },
  medium: { icon: TriangleAlert, tone: "terminating", word: "Medium" },
  low: { icon: ChevronDown, tone: "terminating", word: "Low" },
  inconclusive: INCONCLUSIVE,
  note: { icon: Info, tone: "pending", word: "Note" },
  survived: { ...PHASE_LOOKS.Succeeded, word: "No finding" },
  untried: { ...PHASE_LOOKS.Pending, word: "Untried" },
};

export const OUTCOMES: Record<Experiment["outcome"], Named> = {
  planned: { ...PHASE_LOOKS.Pending, word: "Planned" },
  running: UNDER_TEST,
  survived: { ...PHASE_LOOKS.Succeeded, word: "Survived" },
  broke: { ...PHASE_LOOKS.Failed, word: "Broke" },
  untouched: { ...PHASE_LOOKS.Skipped, word: "No traffic" },
  inconclusive: INCONCLUSIVE,
};

export const KINDS: Record<Finding["kind"], string> = {
  "single-point-of-failure": "Single point of failure",
  "unsafe-rollout": "Unsafe rollout",
  "node-loss": "Node loss",
  "missing-timeout": "Missing timeout",
  "no-recovery": "No recovery",
  "cascading-restart": "Cascading restart",
  "retry-storm": "Retry storm",
  combination: "Combination",
  "hard-dependency": "Hard dependency",
};
