import type { Phase } from "@/shared/api/types";
import { type Look, PHASE_LOOKS } from "./phases";
import "./Status.css";

/** Icon, word and colour together, so that it reads in greyscale. */
export function Status({ look, children }: { look: Look; children: string }) {
  return (
    <span className="status" data-tone={look.tone}>
      <look.icon aria-hidden />
      <span>{children}</span>
    </span>
  );
}

export const PhaseStatus = ({ phase }: { phase: Phase }) => (
  <Status look={PHASE_LOOKS[phase]}>{phase}</Status>
);
