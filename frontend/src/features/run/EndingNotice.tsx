import { Check, Circle, Hourglass, OctagonX } from "lucide-react";
import { Link } from "wouter";
import { endingProgress } from "@/features/actions/progress";
import type { Run } from "@/shared/api/types";
import { useUrlState } from "@/shared/navigation/useUrlState";
import { Notice } from "@/shared/ui/Notice";
import { isByAStep, OpenCause } from "./cause";
import { Leftovers } from "./Leftovers";
import { describeReceipt, isFinal, isTroubled, useReceipt } from "./receipt/receipt";

type Abort = NonNullable<Run["abort"]>;

const STAGES: [Abort["stage"], string][] = [
  ["reverting", "Revert faults"],
  ["stopping", "Stop steps"],
  ["cleaning", "Clean up"],
];

function AbortStages({ stage }: { stage: Abort["stage"] }) {
  const current = STAGES.findIndex(([name]) => name === stage);
  return (
    <ol className="abort-stages">
      {STAGES.map(([name, title], index) => {
        const Icon = index < current ? Check : index === current ? Hourglass : Circle;
        return (
          <li key={name} aria-current={index === current ? "step" : undefined}>
            <Icon aria-hidden />
            {title}
          </li>
        );
      })}
    </ol>
  );
}

/** An abort or a cleanup as it goes on, and an abort's result once the server has confirmed it. */
export function EndingNotice({ run }: { run: Run }) {
  const { abort } = run;
  const progress = endingProgress(run);
  const blocked = run.cleanup.state === "blocked";
  const receipt = useReceipt(run, blocked || abort?.stage === "done").data;
  const { query, hrefWith } = useUrlState();
  const toReceipt = query.get("tab") !== "receipt" && (
    <Link replace className="button" href={hrefWith({ tab: "receipt" })}>
      {progress ? "See what is left" : "See the receipt"}
    </Link>
  );

  const byAStep = isByAStep(abort);
  const who = (byAStep && run.cause?.step) || abort?.by;
  const halted = abort?.source === "halt" && `Halted with all other runs by ${who}`;
  const actions = (byAStep || toReceipt) && (
    <>
      {byAStep && <OpenCause run={run} />}
      {toReceipt}
    </>
  );

  if (progress) {
    const leftovers = (blocked && receipt?.entries.filter(isTroubled)) || [];
    return (
      <Notice
        tone={blocked ? "failed" : "terminating"}
        icon={Hourglass}
        role="status"
        title={progress}
        actions={actions}
      >
        {abort && (
          <p className="prose">
            {halted || `Requested by ${who}`}
            {abort.reason && `: ${abort.reason}`}
          </p>
        )}
        {abort && <AbortStages stage={abort.stage} />}
        {leftovers.length > 0 && <Leftovers entries={leftovers} run={run} />}
      </Notice>
    );
  }
  if (!abort) return null;
  return (
    <Notice
      tone="stopped"
      icon={OctagonX}
      role="status"
      title={halted || `Aborted by ${who}`}
      actions={actions}
    >
      {abort.reason && <p className="prose">{abort.reason}</p>}
      <p>
        {receipt && isFinal(receipt, run)
          ? `Cleanup ${receipt.verified ? "verified" : "not verified"}: ${describeReceipt(receipt.entries)}.`
          : "Reading the receipt…"}
      </p>
      {receipt?.recovery && <p>{receipt.recovery.message}</p>}
    </Notice>
  );
}
