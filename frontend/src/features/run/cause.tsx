import type { Run } from "@/shared/api/types";
import { StepLink } from "@/shared/steps/StepLink";

export const isByAStep = (abort: Run["abort"]) =>
  ["statusCheck", "system", "load"].includes(abort?.source ?? "");

/** The server names the step that failed or aborted the run. */
export const OpenCause = ({ run: { cause } }: { run: Run }) =>
  cause && (
    <StepLink step={cause.node} className="button">
      Open the step
    </StepLink>
  );
