import type { Schemas } from "@/shared/api/types";
import { counted } from "@/shared/text";
import { ConfirmDialog } from "@/shared/ui/ConfirmDialog";
import { Notice } from "@/shared/ui/Notice";
import { SimulatedMark } from "@/shared/ui/SimulatedMark";

interface Props {
  plan: Schemas["PlanView"];
  onStart: () => Promise<unknown>;
  onClose: () => void;
}

const MOST_SHOWN = 100;

export function PlanDialog({ plan, onStart, onClose }: Props) {
  const { name, namespace, simulated, runnable, actions, problems, warnings } = plan;
  return (
    <ConfirmDialog
      title={`Start ${name}?`}
      confirmLabel="Start run"
      disabled={!runnable}
      onConfirm={onStart}
      onClose={onClose}
    >
      <p className="inline muted">
        <span>
          In the namespace <code>{namespace}</code>
        </span>
        {simulated && <SimulatedMark />}
      </p>
      {problems.map((problem) => (
        <Notice key={problem} tone="failed" title="It cannot run">
          {problem}
        </Notice>
      ))}
      {warnings.length > 0 && (
        <Notice tone="terminating" title={counted(warnings.length, "warning")}>
          {warnings.map((warning) => (
            <p key={warning}>{warning}</p>
          ))}
        </Notice>
      )}
      {actions.length === 0 && runnable && <p>It changes nothing in the cluster.</p>}
      <ul className="plan" aria-label="Plan">
        {actions.slice(0, MOST_SHOWN).map(({ step, action, kind, name, detail, candidates }, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: the list never changes, and may repeat itself
          <li key={index}>
            <strong>{action}</strong>
            <span>
              <code>{[kind, name].filter(Boolean).join("/")}</code> {detail}
              {candidates.length > 0 && ` (${counted(candidates.length, "candidate")} now)`}
            </span>
            <span className="muted">{step}</span>
          </li>
        ))}
        {actions.length > MOST_SHOWN && <li className="muted">and {actions.length - MOST_SHOWN} more</li>}
      </ul>
    </ConfirmDialog>
  );
}
