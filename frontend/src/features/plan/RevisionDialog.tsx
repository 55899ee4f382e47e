import { useQuery } from "@tanstack/react-query";
import type { ComponentProps } from "react";
import { api, bodyOf } from "@/shared/api/client";
import { ConfirmDialog } from "@/shared/ui/ConfirmDialog";
import { Notice } from "@/shared/ui/Notice";
import { deletesKept, Losses, Warnings } from "./Plan";
import { type Intent, ScheduleChange } from "./ScheduleChange";

interface Props extends ComponentProps<typeof ConfirmDialog> {
  of: { workflow: string; namespace: string; revision: number };
  intent?: Intent;
}

/** Asks before a stored revision runs, and takes no answer until it can say what that would delete. */
export function RevisionDialog({ of, intent = "run", children, ...dialog }: Props) {
  const { data, error, isFetching } = useQuery({
    queryKey: ["plan", of],
    queryFn: () => bodyOf(api.POST("/api/v1/plan", { body: of })),
    gcTime: 0,
    retry: false,
    refetchOnWindowFocus: false,
  });
  return (
    <ConfirmDialog {...dialog} dangerous={deletesKept(data)} disabled={isFetching}>
      {isFetching && <p className="muted">Planning…</p>}
      {error && (
        <Notice tone="failed" title="What it would delete is not known">
          {error.message}
        </Notice>
      )}
      {data && <Losses plan={data} />}
      {data && <ScheduleChange plan={data} intent={intent} revision={of.revision} />}
      {data && <Warnings plan={data} />}
      {children}
    </ConfirmDialog>
  );
}
