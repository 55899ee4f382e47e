import { type LucideIcon, OctagonAlert, OctagonX, Pause, Play, RotateCw, Trash2 } from "lucide-react";
import { navigate } from "wouter/use-browser-location";
import { create } from "zustand";
import { api, bodyOf } from "@/shared/api/client";
import type { Run, RunAction } from "@/shared/api/types";
import { forgetRun, rememberRuns } from "@/shared/live/knownRuns";

interface Definition {
  label: string;
  icon: LucideIcon;
  /** Whether it happens without a confirmation. */
  immediate?: boolean;
  perform: (run: Run, reason: string) => Promise<void>;
}

const of = ({ id }: Run) => ({ params: { path: { id } } });

const abort = (force: boolean) => async (run: Run, reason: string) =>
  rememberRuns(await bodyOf(api.POST("/api/v1/runs/{id}/abort", { ...of(run), body: { reason, force } })));

/** How each action looks and what it does. The server says which ones a run allows. */
export const RUN_ACTIONS: Record<RunAction, Definition> = {
  abort: { label: "Abort", icon: OctagonX, perform: abort(false) },
  force: { label: "Force", icon: OctagonAlert, perform: abort(true) },
  pause: {
    label: "Pause",
    icon: Pause,
    immediate: true,
    perform: async (run) => rememberRuns(await bodyOf(api.POST("/api/v1/runs/{id}/pause", of(run)))),
  },
  resume: {
    label: "Resume",
    icon: Play,
    immediate: true,
    perform: async (run) => rememberRuns(await bodyOf(api.POST("/api/v1/runs/{id}/resume", of(run)))),
  },
  rerun: {
    label: "Rerun",
    icon: RotateCw,
    async perform(run) {
      const { id } = await bodyOf(api.POST("/api/v1/runs/{id}/rerun", of(run)));
      navigate(`/runs/${id}`);
    },
  },
  delete: {
    label: "Delete",
    icon: Trash2,
    async perform(run) {
      await api.DELETE("/api/v1/runs/{id}", of(run));
      forgetRun(run.id);
      navigate("/");
    },
  },
};

interface Asked {
  action: RunAction;
  run: Run;
  /** Why an immediate action was refused. */
  error?: Error;
}

/** Kept outside the button, so that a dialog outlives the row that opened it. */
export const useAsked = create<Asked | null>(() => null);

export function ask(action: RunAction, run: Run) {
  const { immediate, perform } = RUN_ACTIONS[action];
  if (immediate) perform(run, "").catch((error) => useAsked.setState({ action, run, error }, true));
  else useAsked.setState({ action, run }, true);
}
