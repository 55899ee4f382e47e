import { useRights } from "@/shared/access/session";
import type { Run, RunAction } from "@/shared/api/types";
import { ask, RUN_ACTIONS } from "./runActions";

interface Props {
  action: RunAction;
  run: Run;
  inRow?: boolean;
}

export function ActionButton({ action, run, inRow }: Props) {
  const { mayOperate } = useRights();
  if (!run.actions.includes(action) || !mayOperate(run.submittedTo)) return null;
  const { label, icon: Icon } = RUN_ACTIONS[action];
  const stops = action === "abort" || action === "force";
  return (
    <button
      type="button"
      className={`button ${inRow ? "small danger-outline" : stops ? "danger" : ""}`}
      aria-label={inRow ? `${label} ${run.name}` : undefined}
      onClick={() => ask(action, run)}
    >
      <Icon aria-hidden />
      <span className={stops ? undefined : "wide-label"}>{label}</span>
    </button>
  );
}
