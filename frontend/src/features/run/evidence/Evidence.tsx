import type { CSSProperties } from "react";
import type { Run, Step } from "@/shared/api/types";
import { Facts } from "@/shared/ui/Facts";
import { Notice } from "@/shared/ui/Notice";
import { Section } from "../step/Section";
import { describeCounts } from "./counts";

type Props = { step: Step; run: Run };

/** Only the server says that a fault did nothing: one that fills memory may be killed before it is counted. */
function doubtOf({ step, run }: Props) {
  const warned = run.warnings?.some(({ node, reason }) => node === step.id && reason === "NoEffect");
  if (warned || step.reason === "NoEffect") return "No effect seen";
  const isAllZero = !Object.values(step.evidence ?? {}).some(Boolean);
  return isAllZero && !step.finishedAt ? "No effect seen yet" : undefined;
}

/** Under a fault's row in the timeline. */
export function EvidenceRow({ step, run, indent }: Props & { indent: CSSProperties }) {
  const counts = describeCounts(step.evidence ?? {}).map((count) => count.join(": "));
  if (!counts.length) return null;
  const doubt = doubtOf({ step, run });
  return (
    <div className="probe-label" style={indent}>
      {doubt && (
        <span className="tag" data-tone="terminating">
          {doubt}
        </span>
      )}
      <span className="muted digits">{counts.join(" · ")}</span>
    </div>
  );
}

export function EvidenceSection({ step, run }: Props) {
  const counts = describeCounts(step.evidence ?? {});
  if (!counts.length) return null;
  const doubt = doubtOf({ step, run });
  return (
    <Section title="Evidence">
      <div className="stack">
        <Facts facts={counts} />
        <p className="muted">
          What the fault was seen to do, over all its targets.
          {!step.finishedAt && " It is counted about every 10 seconds."}
        </p>
        {doubt && (
          <Notice tone="terminating" title={doubt}>
            A check that passes beside it shows nothing. Does it aim at the right pods, and are they in use?
          </Notice>
        )}
      </div>
    </Section>
  );
}
